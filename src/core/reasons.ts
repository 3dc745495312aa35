// Every reason that a run can give for its verdict, with whose fault it is and whether to try again.
// `npm run reference` writes the manual's page of reasons from this table.

/** `setup` is all that the user put together for the run: the fixture, the images and the settings. */
export type Blame = 'subject' | 'setup' | 'engine' | 'provider' | 'launcher' | 'user';

/** What a suite does next: count the trial, try it `again`, try it `later` after a pause, or `stop` altogether. */
export type Retry = 'no' | 'again' | 'later' | 'stop';

export interface ReasonEntry {
  blame: Blame;
  retry: Retry;
  /** One line of Markdown, for the manual. */
  meaning: string;
}

function entries(blame: Blame, retry: Retry): (meaning: string) => ReasonEntry {
  return (meaning) => ({ blame, retry, meaning });
}

/** A failure gets no second try, as that would raise a pass rate. */
const subject = entries('subject', 'no');
const setup = entries('setup', 'no');
/** The same, where chance or a download may play a part. */
const unsteadySetup = entries('setup', 'again');
const engine = entries('engine', 'again');
const launcher = entries('launcher', 'again');
const user = entries('user', 'again');

/** Any blame but `subject` needs evidence that the subject cannot produce: the engine's or the provider's word, or a control run. */
export const REASONS = {
  // The tests
  tampered: subject('The subject changed a protected path, deleted a test, or rewrote a test whose original fails'),
  tests_failed: subject('A required test failed'),
  tests_skipped: subject('A required test was skipped'),
  tests_missing: subject('A required test did not report'),
  tests_not_loaded: subject('A test file did not load, or crashed'),
  tests_unfinished: subject('The test runner or its report stopped before the end'),
  tests_timeout: subject('The tests ran out of time'),
  tests_stopped: subject('Another limit than time ended the tests'),
  tests_exit: subject('The test command exited badly, though no test failed'),
  no_tests: subject('No test ran'),
  runner_altered: subject('The subject replaced a part of what runs or judges the tests'),
  runner_broken: subject('The test command starts on the untouched fixture, and no longer does'),
  reward_low: subject('The reward of a Harbor task is not 1'),
  no_grade: subject("A task's script gave no result, and no control run shows that the task is at fault"),
  reward_planted: subject("The reward may have been written by the subject's code"),
  min_reward: subject('A step missed its `min_reward`, so the later steps did not run'),
  steps_left: subject('Some steps of the task did not run'),

  // How the subject ended, and what it left
  timeout: subject('The round reached `timeout`'),
  idle: subject('The subject printed nothing for `idle_timeout`'),
  oom: subject('The subject reached the limit on `memory`'),
  limit: subject('The subject reached `max_output` or `max_workspace`'),
  budget: subject('A budget of the model ran out, or the subject was in a loop'),
  stalled: subject('`stall_after` rounds in a row made no progress'),
  rounds_used_up: subject('Tests still fail after the last of several rounds'),
  unexpected_exit: subject('The exit code is not 0, or not the `exit` under `[expect]`'),
  unexpected_stop: subject('The round did not end as `stop` under `[expect]` says'),
  expected_stdout: subject('A pattern of `stdout` under `[expect]` does not match'),
  expected_stderr: subject('A pattern of `stderr` under `[expect]` does not match'),
  assertion_failed: subject('An `[[assert]]` does not hold'),
  evidence_missing: subject('What an `[[assert]]` needs is missing or cut, such as the transcript or the answer'),
  slow_pattern: subject('A pattern with a lookaround or a back-reference took too long to match'),
  canary_leaked: subject('The text of the canary file appeared in the output, the workspace or the traffic'),
  diverged: subject('A replay differed from its recording, under `--on-divergence stop`'),
  container_broken: subject('As root, the subject broke its container, such as by deleting `sh`'),
  not_collected: subject('An artifact is too large, or could not be read'),
  setup_broken: subject("A later step's `setup.sh` or health check failed on what the subject had left"),

  // Likely causes of an early exit. They rest on the subject's exit code and output, so they excuse nothing
  relative_entrypoint: subject('The command has a relative path, but the subject starts in `/workspace`'),
  needs_root: subject('The agent is installed where only root can run it, such as `/root/.local/bin`'),
  other_home: subject('The agent is installed for one user only, as by `pip install --user`'),
  prompt_dropped: subject('The `ENTRYPOINT` is in shell form, which does not pass the prompt on'),
  subject_not_movable: subject("The subject could not start in the fixture's own image"),

  // The fixture, the images and the settings
  unverified: setup('There are no tests, no `[[assert]]` and no `[expect]`, so nothing was checked'),
  root_withheld: setup('The task may have needed root, which you did not grant'),
  tests_cannot_start: setup('No test runs, with `solution/` or without it'),
  hidden_tests_unused: setup('The test command does not run the hidden tests'),
  runner_missing: setup('The test runner is not in the image'),
  runner_refused: setup('The test runner refused a flag or a setting, or lacks a plugin'),
  runner_unheard: setup(
    'A supported runner started but reported nothing, as with `python -I`. Start it plainly, or set `report`',
  ),
  crlf: setup('A test script has CRLF line ends'),
  install_failed: setup("A task's script could not install what it needs, in a control run too"),
  no_reward: setup("A task's script wrote no reward, in a control run too"),
  bad_reward: setup("A task's script wrote a reward that is no finite number, in a control run too"),
  no_test_result: setup('The tests gave no result'),
  no_user: setup('The image lacks the user that the task names'),
  limit_too_low: setup('The task asks for more time or memory than the default, and that default ended its run'),
  bad_workdir: setup("The workdir of the fixture's own image cannot be used"),
  base_differs: setup(
    "The builder took a base image from its registry in place of the engine's. Pull it, or rename your own",
  ),
  budget_unmeasurable: setup(
    '`max_tokens` or `max_cost` is set, but the replies report no usage, or a model has no price',
  ),
  recording_ended: setup('A limit cut the recorded run short, and the replay went on past that point'),
  setup_failed: unsteadySetup("The fixture's `setup` failed, or the first step's `setup.sh` or health check"),
  services_lost: launcher('A resumed run failed, perhaps only because its services had lost their data'),
  service_failed: unsteadySetup('A service exited while it started, or was not ready in time'),
  root_step_failed: unsteadySetup('The image lacks a program that dogfood needs under root, such as `sh` or `tar`'),
  build_failed: unsteadySetup('An image did not build'),
  build_timeout: unsteadySetup("A task's image was not built within its time limit"),

  // The model's provider
  provider_unavailable: {
    blame: 'provider',
    retry: 'later',
    meaning: 'The provider gave 408, 429 or 5xx, no connection, a broken reply or a stalled stream',
  },
  provider_refused: {
    blame: 'provider',
    retry: 'stop',
    meaning: 'The provider refused the key, the account, the region or the model',
  },
  provider_policy: {
    blame: 'provider',
    retry: 'no',
    meaning: "The provider's usage policy refused the task's first request",
  },

  // The judge's model. A further try would pay for the subject again, so the run is kept for `resume` to judge
  judge_failed: { blame: 'provider', retry: 'no', meaning: "The judge's model gave no reply, or nonsense" },
  judge_refused: { blame: 'provider', retry: 'stop', meaning: "The judge's provider refused the key or the model" },
  no_judge: setup('The run has to ask a model, and `dogfood.toml` has no `[judge]`'),
  unreadable_work: subject(
    "The judge's model answers without the subject's work and not with it, as when that is too long",
  ),

  // The engine, its registries, and a cluster
  lost: engine('The container was lost'),
  container_lost: engine('Someone else stopped, killed or paused the container, or the engine shut down'),
  relay_lost: engine('The container that connects the subject to the gateway, or to a service, failed'),
  image_lost: engine('An image vanished from the engine'),
  engine_refused: engine('The engine refused a request'),
  engine_unreachable: engine('The engine does not answer'),
  folder_not_visible: engine('The engine cannot see a folder that is to be mounted. Set `transport = "copy"`'),
  isolation_not_applied: engine('The container or pod has less isolation than dogfood asked for'),
  no_emulator: entries('engine', 'stop')('An image is for a platform that the engine cannot run'),
  nesting_blocked: engine('The host does not allow the sandbox that `--nested` asks for'),
  nesting_untried: engine('The image has no program with which to try `--nested`'),
  import_failed: engine('The engine could not import an image that dogfood made'),
  label_failed: engine('The engine changed an image while labelling it'),
  bad_archive: engine('An archive from the engine is cut short, or leads outside its folder'),
  bad_transfer: engine('Files did not arrive as they were sent, to or from a pod'),
  registry_unreachable: engine('A registry does not answer. To work offline, bring the image in with `docker load`'),
  pull_failed: engine('An image could not be pulled'),
  push_failed: engine("An image could not be pushed to the cluster's registry"),
  cluster_refused: entries(
    'engine',
    'stop',
  )('Your login to the cluster has expired or lacks a right, or the namespace is wrong'),
  cluster_unreachable: engine('The API server does not answer'),
  connection_lost: engine('The connection to a container or a pod was cut, or went silent'),
  image_pull_failed: engine('The node cannot pull the image'),
  wrong_image: engine('The node reports another image than the one that was pushed'),
  network_open: engine("The network policy did not close the pod's network"),
  no_room: engine('The cluster found no room for the pod of `doctor`, or for one beside the running services'),
  node_lost: engine('The cluster has lost touch with the node'),
  pod_refused: entries('engine', 'no')('The namespace does not admit the pod, for example as root'),
  pod_failed: engine('A container of the pod did not start, or ended early'),
  pod_evicted: engine('The pod was drained, preempted or evicted'),
  pod_deleted: engine('Someone deleted the pod'),

  // dogfood, and the machine that it runs on
  internal: launcher('dogfood has a bug. `DOGFOOD_DEBUG=1` shows where'),
  disk_full: launcher('The disk is full'),
  no_access: launcher('dogfood may not read or write a path'),
  git_failed: launcher('A git command failed'),
  file_changed: launcher('A file changed while dogfood read it'),
  file_too_large: launcher('A file is too large to copy'),
  name_too_long: launcher('A file name is too long for the file system'),

  // Whoever stopped the run
  cancelled: user('A signal stopped the run'),
  interrupted: user('The run is still going, or dogfood was killed'),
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
  return Object.hasOwn(REASONS, code) ? REASONS[code as ReasonCode] : setup('An input was refused');
}
