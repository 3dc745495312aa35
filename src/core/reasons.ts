// Every reason that a run can give for its verdict, with whose fault it is and whether to try again.

/** `setup` is all that the user put together for the run: the fixture, the images and the settings. */
export type Blame = 'subject' | 'setup' | 'engine' | 'provider' | 'launcher' | 'user';

/** What a suite does next: count the trial, try it `again`, try it `later` after a pause, or `stop` altogether. */
export type Retry = 'no' | 'again' | 'later' | 'stop';

export interface ReasonEntry {
  blame: Blame;
  retry: Retry;
}

/** A failure gets no second try, as that would raise a pass rate. */
const SUBJECT: ReasonEntry = { blame: 'subject', retry: 'no' };
const SETUP: ReasonEntry = { blame: 'setup', retry: 'no' };
/** The same, where chance or a download may play a part. */
const UNSTEADY_SETUP: ReasonEntry = { blame: 'setup', retry: 'again' };
const ENGINE: ReasonEntry = { blame: 'engine', retry: 'again' };
const LAUNCHER: ReasonEntry = { blame: 'launcher', retry: 'again' };
const USER: ReasonEntry = { blame: 'user', retry: 'again' };

/** Any blame but `subject` needs evidence that the subject cannot produce: the engine's or the provider's word, or a control run. */
export const REASONS = {
  // The tests
  tampered: SUBJECT,
  tests_failed: SUBJECT,
  tests_skipped: SUBJECT,
  tests_missing: SUBJECT,
  tests_not_loaded: SUBJECT,
  tests_unfinished: SUBJECT,
  tests_timeout: SUBJECT,
  tests_stopped: SUBJECT,
  tests_exit: SUBJECT,
  no_tests: SUBJECT,
  runner_altered: SUBJECT,
  runner_broken: SUBJECT,
  reward_low: SUBJECT,
  no_grade: SUBJECT,
  reward_planted: SUBJECT,
  min_reward: SUBJECT,
  steps_left: SUBJECT,

  // How the subject ended, and what it left
  timeout: SUBJECT,
  idle: SUBJECT,
  oom: SUBJECT,
  limit: SUBJECT,
  budget: SUBJECT,
  stalled: SUBJECT,
  rounds_used_up: SUBJECT,
  unexpected_exit: SUBJECT,
  unexpected_stop: SUBJECT,
  expected_stdout: SUBJECT,
  expected_stderr: SUBJECT,
  slow_pattern: SUBJECT,
  canary_leaked: SUBJECT,
  diverged: SUBJECT,
  container_broken: SUBJECT,
  setup_broken: SUBJECT,

  // Likely causes of an early exit. They rest on the subject's exit code and output, so they excuse nothing
  relative_entrypoint: SUBJECT,
  needs_root: SUBJECT,
  other_home: SUBJECT,
  prompt_dropped: SUBJECT,
  subject_not_movable: SUBJECT,

  // The fixture, the images and the settings
  unverified: SETUP,
  root_withheld: SETUP,
  tests_cannot_start: SETUP,
  hidden_tests_unused: SETUP,
  runner_missing: SETUP,
  runner_refused: SETUP,
  runner_unheard: SETUP,
  crlf: SETUP,
  install_failed: SETUP,
  no_reward: SETUP,
  bad_reward: SETUP,
  no_test_result: SETUP,
  bad_workdir: SETUP,
  base_differs: SETUP,
  budget_unmeasurable: SETUP,
  recording_ended: SETUP,
  setup_failed: UNSTEADY_SETUP,
  root_step_failed: UNSTEADY_SETUP,
  build_failed: UNSTEADY_SETUP,
  build_timeout: UNSTEADY_SETUP,

  // The model's provider
  provider_unavailable: { blame: 'provider', retry: 'later' },
  provider_refused: { blame: 'provider', retry: 'stop' },
  provider_policy: { blame: 'provider', retry: 'no' },

  // The engine, its registries, and a cluster
  lost: ENGINE,
  container_lost: ENGINE,
  relay_lost: ENGINE,
  image_lost: ENGINE,
  engine_refused: ENGINE,
  engine_unreachable: ENGINE,
  folder_not_visible: ENGINE,
  isolation_not_applied: ENGINE,
  nesting_blocked: ENGINE,
  nesting_untried: ENGINE,
  import_failed: ENGINE,
  label_failed: ENGINE,
  bad_archive: ENGINE,
  bad_transfer: ENGINE,
  registry_unreachable: ENGINE,
  pull_failed: ENGINE,
  push_failed: ENGINE,
  cluster_refused: ENGINE,
  cluster_unreachable: ENGINE,
  connection_lost: ENGINE,
  image_pull_failed: ENGINE,
  wrong_image: ENGINE,
  network_open: ENGINE,
  no_room: ENGINE,
  node_lost: ENGINE,
  pod_refused: ENGINE,
  pod_failed: ENGINE,
  pod_evicted: ENGINE,
  pod_deleted: ENGINE,

  // dogfood, and the machine that it runs on
  internal: LAUNCHER,
  disk_full: LAUNCHER,
  no_access: LAUNCHER,
  git_failed: LAUNCHER,
  file_changed: LAUNCHER,
  file_too_large: LAUNCHER,
  name_too_long: LAUNCHER,

  // Whoever stopped the run
  cancelled: USER,
  interrupted: USER,
} as const satisfies Record<string, ReasonEntry>;

export type ReasonCode = keyof typeof REASONS;

/** A note that decides a verdict. */
export interface Reason {
  code: ReasonCode;
  message: string;
  hint?: string | undefined;
}

/** The entry of a recorded reason. Any other code is that of an input which was refused, and would be again. */
export function entryOf({ code }: { code: string }): ReasonEntry {
  return Object.hasOwn(REASONS, code) ? REASONS[code as ReasonCode] : SETUP;
}
