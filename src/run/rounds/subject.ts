import type { ShellTerminal } from '../../context/options.js';
import { type Scope, withScope } from '../../core/scope.js';
import { stopwatch } from '../../core/timing.js';
import { SUBJECT_FOLDERS } from '../../evidence/store/folder.js';
import type { Gateway } from '../../gateway/types.js';
import type { Round } from '../../record/run.js';
import { createSandbox } from '../../sandbox/create.js';
import { type Ending, supervise } from '../../sandbox/supervise.js';
import type { Egress, Process, Sandbox } from '../../sandbox/types.js';
import type { RunContext } from '../open.js';
import { configPath, launchFor, PROMPT_FILE } from '../plan/invocation.js';
import { applyChanges, fetchChanges } from '../stage/copy-back.js';
import { sharedFolder, writeInto } from '../stage/folders.js';
import type { Outputs } from './outputs.js';

const SHELL = ['/bin/sh', '-c', 'command -v bash >/dev/null && exec bash; exec sh'];

export interface SubjectRound {
  number: number;
  prompt: string;
  outputs: Outputs;
  gateway: Gateway | undefined;
}

function egressTo(network: string): Egress {
  return network === 'none' ? { kind: 'none' } : { kind: 'network', name: network };
}

async function openSandbox(scope: Scope, run: RunContext, { number, prompt, gateway }: SubjectRound): Promise<Sandbox> {
  const { launcher, plan, grants, images, shell, subjectConfig, recorder } = run;
  const { network, nested } = launcher.settings;
  const invocation = shell ? { ...plan.invocation, command: SHELL } : plan.invocation;
  const input = { round: number, prompt, image: images.subject, gateway: gateway?.placeholders };
  const { argv, env, homeFiles } = launchFor({ ...plan, invocation }, input);
  await writeInto(run, 'home', homeFiles);
  const config = configPath(invocation);
  const sandbox = await createSandbox(launcher.session, {
    role: 'subject',
    image: images.subject,
    argv,
    env: { ...env, ...grants.forwarded, ...gateway?.env },
    sharedFolders: SUBJECT_FOLDERS.map((name) => sharedFolder(run, name)),
    files: { [PROMPT_FILE]: prompt, ...(config && subjectConfig && { [config]: subjectConfig }) },
    egress: gateway?.egress ?? egressTo(network),
    nested,
    stdin: shell ? (shell.watchSize ? 'terminal' : 'open') : 'closed',
    limits: plan.limits,
  });
  scope.defer(() => void sandbox.discard());
  recorder.update({ isolation: { ...sandbox.isolation, transport: sandbox.transport, nested } });
  if (number === 1) recorder.update({ command: argv });
  await sandbox.send();
  return sandbox;
}

function connectShell(scope: Scope, { input, watchSize }: ShellTerminal, child: Process): void {
  input.pipe(child.stdin);
  scope.defer(() => input.unpipe(child.stdin));
  if (watchSize) scope.defer(watchSize((columns, rows) => void child.resize(columns, rows)));
}

async function follow(run: RunContext, sandbox: Sandbox, child: Process, round: SubjectRound): Promise<Ending> {
  const { plan, shell, hooks } = run;
  const ending = await supervise(child, {
    limits: shell ? { ...plan.limits, idle_timeout_ms: undefined } : plan.limits,
    onOutput: (stream, chunk) => round.outputs[stream].write(chunk),
    measure: sandbox.measure,
    halt: round.gateway?.halt,
    signal: hooks.signal,
  }).catch(async (error) => {
    // Its files are about to be read, so it must not outlive a failure of ours.
    await sandbox.discard();
    throw error;
  });
  for (const log of Object.values(round.outputs)) log.flush();
  return ending;
}

/** Runs the subject once, and records the round. When this returns, its container is dead and its files are here. */
export function runSubject(run: RunContext, input: SubjectRound): Promise<Round> {
  const { recorder, plan, images, shell, hooks } = run;
  const { number, gateway } = input;
  const elapsed = stopwatch();
  return withScope(async (scope) => {
    gateway?.beginRound(number);
    const sandbox = await openSandbox(scope, run, input);
    hooks.signal?.throwIfAborted();
    const child = await sandbox.start();
    // It counts as lost until its end is known.
    const started: Round = {
      round: number,
      stop: 'lost',
      exit_code: null,
      image_id: images.subject.id,
      duration_ms: 0,
      tests: null,
      regressions: [],
      files_changed: 0,
    };
    recorder.setRound(started);
    recorder.emit({ type: 'round.started', round: number, of: plan.rounds.max });
    if (shell) connectShell(scope, shell, child);
    const { stop, exitCode, detail, warnings } = await follow(run, sandbox, child, input);
    await fetchChanges(run, sandbox);

    const ended = { ...started, stop, exit_code: exitCode, detail, duration_ms: elapsed() };
    recorder.setRound(ended);
    recorder.addTime('subject_ms', ended.duration_ms);
    // From here on the round is never run again, whenever the launcher dies.
    recorder.save({ tests: null, verification: null });
    await applyChanges(run);
    const round = { ...ended, usage: await gateway?.endRound() };
    recorder.setRound(round);
    recorder.warn(...warnings);
    return round;
  });
}
