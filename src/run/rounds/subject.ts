import type { Launcher } from '../../context/launcher.js';
import type { ShellTerminal } from '../../context/options.js';
import { usageError } from '../../core/errors.js';
import { type Scope, withScope } from '../../core/scope.js';
import type { Network, Process } from '../../engine/types.js';
import type { Gateway } from '../../gateway/types.js';
import { type Ending, supervise } from '../../sandbox/supervise.js';
import type { Sandbox, SandboxSpec } from '../../sandbox/types.js';
import { SKIP_REASONS } from '../../tree/intake.js';
import { configPath, type Launch, launchFor, PROMPT_FILE } from '../plan/invocation.js';
import type { ActiveRun } from '../recorder.js';
import type { Workbench } from '../stage/folders.js';
import { plant } from '../stage/stage.js';
import type { Outputs } from './outputs.js';

const SHELL = ['/bin/sh', '-c', 'command -v bash >/dev/null && exec bash; exec sh'];

export interface Turn {
  round: number;
  prompt: string;
  bench: Workbench;
  outputs: Outputs;
  gateway: Gateway | undefined;
  /** Called once the subject is running. */
  onStarted(): void;
}

export function checkEntrypoint({ image, provenance }: Launcher, command: string[] | undefined): void {
  if (command || image.entrypoint.length + image.cmd.length > 0) return;
  const hint = 'Set command or preset under [subject], or give the image an ENTRYPOINT.';
  throw usageError('no_command', `the image ${provenance.image} says nothing about what to run`, hint);
}

function networkOf(name: string): Network {
  return name === 'none' ? { kind: 'none' } : { kind: 'named', name };
}

function describeBox(run: ActiveRun, { prompt, bench, gateway }: Turn, launch: Launch): SandboxSpec {
  const { launcher, plan, grants, shell, subjectConfig } = run;
  const config = configPath(plan.invocation);
  return {
    role: 'subject',
    image: launcher.image,
    argv: launch.argv,
    env: { ...launch.env, ...grants.forwarded, ...gateway?.env },
    sharedFolders: Object.values(bench.sharedFolders),
    files: { [PROMPT_FILE]: prompt, ...(config && subjectConfig && { [config]: subjectConfig }) },
    network: gateway?.network ?? networkOf(launcher.setup.network),
    nested: launcher.setup.nested,
    stdin: shell ? (shell.watchSize ? 'terminal' : 'open') : 'closed',
    limits: plan.limits,
  };
}

function connectShell(scope: Scope, { input, watchSize }: ShellTerminal, child: Process): void {
  input.pipe(child.stdin);
  scope.defer(() => input.unpipe(child.stdin));
  if (watchSize) scope.defer(watchSize((columns, rows) => void child.resize(columns, rows)));
}

async function bringBack(run: ActiveRun, box: Sandbox, bench: Workbench): Promise<void> {
  for (const [name, { target }] of Object.entries(bench.sharedFolders)) {
    for (const [path, why] of await box.fetch(target)) {
      run.record.uncollected.push({ path: `${name}/${path}`, why: `${SKIP_REASONS[why]}, and stayed on the engine` });
    }
  }
}

/** One life of the subject's container. When this returns it is dead, and its files are on the host. */
export function runSubject(run: ActiveRun, turn: Turn): Promise<Ending> {
  const { launcher, plan, record, hooks, shell } = run;
  const { round, prompt, bench, outputs, gateway } = turn;
  return withScope(async (scope) => {
    const invocation = shell ? { ...plan.invocation, command: SHELL } : plan.invocation;
    const launch = launchFor(
      { ...plan, invocation },
      { round, prompt, image: launcher.image, gateway: gateway?.placeholders },
    );
    await plant(run, 'home', launch.homeFiles);
    const box = await launcher.session.create(describeBox(run, turn, launch));
    scope.defer(() => void box.discard());
    record.isolation = { ...box.isolation, transport: box.transport, nested: launcher.setup.nested };
    if (round === 1) record.command = launch.argv;
    await box.send();
    hooks.signal?.throwIfAborted();

    bench.current = undefined;
    const child = await box.start();
    turn.onStarted();
    if (shell) connectShell(scope, shell, child);
    const ending = await supervise(child, {
      limits: shell ? { ...plan.limits, idle_timeout_ms: undefined } : plan.limits,
      onOutput: (stream, chunk) => outputs[stream].write(chunk),
      measure: box.measure,
      halt: gateway?.halt,
      signal: hooks.signal,
    }).catch(async (error) => {
      // Its files are about to be read, so it must not outlive a failure of ours.
      await box.discard();
      throw error;
    });
    for (const log of Object.values(outputs)) log.flush();
    await bringBack(run, box, bench);
    return ending;
  });
}
