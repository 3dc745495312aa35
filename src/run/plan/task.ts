import { extname, resolve } from 'node:path';
import { type Fixture, loadFixture, plainFixture } from '../../config/fixture.js';
import { applyPreset } from '../../config/presets.js';
import { existingFolder } from '../../config/project.js';
import { parseScript, type Script } from '../../config/script.js';
import { type SubjectConfig, withheldVariables } from '../../config/subject.js';
import { decodeText, readUserFile } from '../../config/toml.js';
import { grantedEnvironment, requireGrants } from '../../context/grants.js';
import type { ShellTerminal, TaskOptions } from '../../context/options.js';
import type { Settings } from '../../context/settings.js';
import { usageError } from '../../core/errors.js';
import { valuesIn } from '../../options/declare.js';
import { TESTS } from '../../options/task.js';
import { duration } from '../../options/values.js';
import { FORMAT, type Note } from '../../record/common.js';
import type { Invocation, Limits, Plan, Rounds } from '../../record/plan.js';
import type { FixtureSource } from './fixture-files.js';
import { type Grants, lowest, resolveGrants } from './grants.js';
import {
  GATEWAY_PLACEHOLDERS,
  launchFor,
  OUR_PLACEHOLDERS,
  PROMPT_PLACEHOLDERS,
  placeholdersIn,
  unusedValues,
} from './invocation.js';
import { promptFor } from './prompts.js';

/** For `check`: in the subject's place, nothing runs, or the task's solve.sh. */
export type Reference = 'untouched' | 'solution';

/** What one run is to do, with every option resolved and checked. */
export interface Task {
  plan: Plan;
  grants: Grants;
  subjectConfig: Buffer | undefined;
  /** For a new replay: reads the recording, of which the run keeps a copy. */
  recordingToReplay?: (() => Buffer) | undefined;
  /** The user's own folder, for a run that works in place. */
  inPlace: string | undefined;
  /** `failed` drops the subject's folders if the run passes. */
  keep?: 'all' | 'failed' | undefined;
  shell?: ShellTerminal | undefined;
  reference?: Reference | undefined;
  warnings: Note[];
}

/** The task of a new run. Its plan gets its tests once the fixture's files are read. */
export type FixtureTask = Task & FixtureSource;

function chooseFixture({ fixture, workspace, shell }: TaskOptions): Fixture {
  if (fixture !== undefined && workspace !== undefined) {
    throw usageError('bad_flag', '--fixture and --workspace do not go together', 'Give one of them.');
  }
  if (fixture !== undefined) return loadFixture(fixture);
  if (workspace !== undefined) return { ...plainFixture(existingFolder(workspace, '--workspace')), git: 'keep' };
  if (shell) return plainFixture();
  const hint =
    'Give --fixture DIR to work on a copy, or --workspace DIR to work in place; `dogfood init` writes a fixture.';
  throw usageError('no_fixture', 'there is nothing to work on', hint);
}

function readText(file: string, what: string): { file: string; text: string } {
  return { file, text: decodeText(readUserFile(file, what), file) };
}

function givenPrompt({ prompt, promptFile }: TaskOptions): string | undefined {
  if (promptFile === undefined) return prompt;
  if (prompt !== undefined)
    throw usageError('bad_flag', 'the prompt was given twice', 'Drop --prompt-file, or the other.');
  return readText(promptFile, '--prompt-file').text;
}

function chooseRounds({ rounds }: Fixture, options: TaskOptions, hasOwnPrompt: boolean): Rounds {
  const { rounds: asked } = options;
  if (options.shell) return { max: 1 };
  if (!rounds.prompts || hasOwnPrompt) return { ...rounds, prompts: undefined, max: asked ?? rounds.max ?? 1 };
  const timeouts_ms = options.timeout === undefined ? rounds.timeouts_ms : undefined;
  return { prompts: rounds.prompts, timeouts_ms, max: Math.min(asked ?? Infinity, rounds.prompts.length) };
}

function chooseLimits(allowed: Limits, fixture: Fixture, options: TaskOptions): { limits: Limits; warnings: Note[] } {
  const limits = lowest(allowed, fixture.limits);
  const raised = Object.entries(fixture.limits).filter(([key, value]) => limits[key as keyof Limits] !== value);
  const warnings = raised.map(([key]) => ({
    code: 'limit_not_raised',
    message: `the fixture asks for a higher ${key.replace(/_ms$/, '')} than [sandbox] allows, and may only lower it`,
  }));
  const timeout_ms = duration.optional().parse(options.timeout) ?? limits.timeout_ms;
  return { limits: { ...limits, timeout_ms }, warnings };
}

function chooseInvocation(
  settings: Settings,
  subject: SubjectConfig,
  options: TaskOptions,
  config?: string,
): Invocation {
  const vars = { ...subject.vars, ...options.vars };
  const ours = OUR_PLACEHOLDERS.find((key) => Object.hasOwn(vars, key));
  if (ours) throw usageError('bad_flag', `{${ours}} is filled in by dogfood`, 'Rename that var.');
  const byDefault = settings.project.subject.continue_command ? 'continue' : 'fresh';
  const context = options.context ?? subject.context ?? byDefault;
  if (context === 'continue' && !subject.continue_command) {
    throw usageError('bad_config', 'the subject has no way to continue', 'Add continue_command to [subject].');
  }
  return {
    command: subject.command,
    continue_command: context === 'continue' ? subject.continue_command : undefined,
    env: subject.env ?? {},
    withheld: withheldVariables(subject, settings.project.model?.key_env),
    vars,
    home_files: subject.home_files ?? {},
    config_name: config && `config${extname(config)}`,
  };
}

export interface ChosenScript {
  text: string;
  script: Script;
}

/** The flag's script, or else the task's own, or else the project's. */
export function chooseScript(
  { project }: Settings,
  flag: string | undefined,
  own: Fixture['script'],
): ChosenScript | undefined {
  const projects = (): Fixture['script'] =>
    project.model?.script ? readText(resolve(project.root, project.model.script), '[model] script') : undefined;
  const source = flag === undefined ? (own ?? projects()) : readText(flag, '--script');
  if (!source) return undefined;
  return { text: source.text, script: parseScript(source.text, source.file) };
}

/** Refuses a subject that would start with one of our placeholders unfilled, or with too long an argument. */
export function checkStartable(plan: Plan, grants: Grants, hasPrompt: boolean): void {
  const used = placeholdersIn(plan.invocation);
  const needs = (names: readonly string[], has: unknown, what: string, hint: string): void => {
    if (!has && names.some((one) => used.has(one))) throw usageError(`no_${what}`, `the subject needs a ${what}`, hint);
  };
  const promptHint = 'Give it after --, or set prompt in fixture.toml. For a folder of fixtures, use `dogfood suite`.';
  needs(PROMPT_PLACEHOLDERS, hasPrompt, 'prompt', promptHint);
  needs(['config'], plan.invocation.config_name, 'config', 'Give --config FILE, or set config under [subject].');
  needs(GATEWAY_PLACEHOLDERS, grants.model, 'model', 'Add a [model] table to dogfood.toml, or give --script FILE.');
  for (let round = 1; round <= (plan.rounds.prompts ? plan.rounds.max : Math.min(2, plan.rounds.max)); round++) {
    launchFor(plan, { round, prompt: promptFor(plan, round), image: { entrypoint: [], cmd: [] } });
  }
}

/** Checks everything that can be checked without reading the fixture's files or asking the engine. It creates nothing. */
export function resolveTask(settings: Settings, options: TaskOptions): FixtureTask {
  const testFlags = valuesIn(TESTS, options);
  const fixture = chooseFixture(options);
  requireGrants(settings, [fixture]);
  const subject = applyPreset(settings.project.subject, settings.project.root);
  const config = options.config ?? (subject.config && resolve(settings.project.root, subject.config));
  const ownPrompt = givenPrompt(options);
  const rounds = chooseRounds(fixture, options, ownPrompt !== undefined);
  const prompt = ownPrompt ?? rounds.prompts?.[0] ?? fixture.prompt;
  const { limits, warnings } = chooseLimits(settings.limits, fixture, options);
  const scripted = chooseScript(settings, options.script, fixture.script);
  const plan: Plan = {
    format: FORMAT,
    prompt: prompt ?? '',
    invocation: chooseInvocation(settings, subject, options, config),
    limits,
    budget: fixture.budget,
    protect: testFlags.protect ?? fixture.verify.protect,
    expect: options.shell ? undefined : fixture.expect,
    rounds,
    script: scripted?.text,
    environment: fixture.environment && grantedEnvironment(settings, fixture.environment),
  };
  const subjectConfig = config === undefined ? undefined : readUserFile(config, "the subject's config");
  const onDivergence = options.replay === undefined ? undefined : (options.onDivergence ?? 'continue');
  const grants = resolveGrants(settings, scripted?.script, plan.budget, onDivergence);
  if (!options.shell) checkStartable(plan, grants, prompt !== undefined);
  const unused = options.shell ? [] : unusedValues(plan, Object.keys(options.vars ?? {}));
  const inPlace = options.workspace === undefined ? undefined : fixture.workspace;
  const notes = [...warnings, ...unused, ...grants.warnings];
  return { fixture, testFlags, inPlace, plan, grants, subjectConfig, shell: options.shell, warnings: notes };
}
