import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore, onAbort, Scope } from '../../core/async/scope.js';
import type { Ending } from '../../sandbox/supervise.js';
import { removeTree } from '../../tree/remove.js';
import { writeTree } from '../../tree/write.js';
import { ENTRY_SCRIPT, type TestJob, type TestRunner } from './types.js';

const LONGEST_TIMER = 2 ** 31 - 1;
/** A process that left the group can hold the pipes open for ever. */
const DRAIN_MS = 1000;

function killGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(-pid, 'SIGKILL');
  } catch {
    // Nothing of it is left.
  }
}

async function runIn(root: string, { timeoutMs, onOutput, signal, ...trees }: TestJob): Promise<Ending> {
  for (const part of ['workspace', 'hooks'] as const) await writeTree(trees[part], join(root, part), { signal });
  for (const folder of ['home', 'tmp']) mkdirSync(join(root, folder));
  const child = spawn('/bin/sh', [join(root, 'hooks', ENTRY_SCRIPT), join(root, 'hooks')], {
    cwd: join(root, 'workspace'),
    env: { PATH: process.env.PATH, LANG: 'C.UTF-8', HOME: join(root, 'home'), TMPDIR: join(root, 'tmp') },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const closed = new Promise((done) => child.on('close', done));
  const timeout = AbortSignal.timeout(Math.min(timeoutMs, LONGEST_TIMER));
  const running = new Scope();
  try {
    return await new Promise<Ending>((end, fail) => {
      for (const name of ['stdout', 'stderr'] as const) {
        child[name].on('data', (chunk: Buffer) => void (async () => onOutput(name, chunk))().catch(fail));
      }
      const stopped = (stop: Ending['stop']) => () => end({ stop, exitCode: null, warnings: [] });
      onAbort(running, timeout, stopped('timeout'));
      onAbort(running, signal, stopped('cancelled'));
      child.on('error', fail).on('exit', (code, killer) => {
        end({ stop: 'exited', exitCode: code ?? 128 + (killer ? constants.signals[killer] : 0), warnings: [] });
      });
    });
  } finally {
    killGroup(child.pid);
    await running.close();
    await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
    child.stdout.destroy();
    child.stderr.destroy();
  }
}

/** Runs each job on this machine, on a copy, with a fresh HOME and none of our environment but PATH. No sandbox. */
export function hostRunner(scratchFolder: string): TestRunner {
  return {
    identity: undefined,
    async open() {
      // The hooks are found through PATH and its like, which have no way to quote these.
      const parent = /[:"\\]/.test(resolve(scratchFolder)) ? tmpdir() : resolve(scratchFolder);
      mkdirSync(parent, { recursive: true });
      const root = mkdtempSync(join(parent, 'dogfood-tests-'));
      return {
        run: (job) => runIn(root, job),
        fetch: async (part) => join(root, part),
        discard: () => removeTree(root).catch(ignore),
      };
    },
  };
}
