import { execFile } from 'node:child_process';
import { Readable } from 'node:stream';
import { ignore } from '../async/scope.js';
import { brokenError } from '../errors.js';

export interface GitOptions {
  cwd: string;
  input?: Iterable<string | Buffer>;
  /** Replaces the whole environment but PATH, so that none of the user's git settings apply. */
  env?: Record<string, string>;
  signal?: AbortSignal | undefined;
}

export interface GitResult {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** Runs the host's git, and leaves a failure to the caller. Never point it at a fixture's or a workspace's `.git`. */
export async function tryGit(args: string[], { cwd, input, env, signal }: GitOptions): Promise<GitResult> {
  const source = input && Readable.from(input, { objectMode: false });
  const options = { cwd, env: env && { PATH: process.env.PATH, ...env }, maxBuffer: Infinity, signal };
  // Every run asks git for the revision, and execa would add about 30 ms to that, even bundled and with a code cache.
  const result = await new Promise<GitResult>((resolve) => {
    const child = execFile('git', args, options, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr: stderr || (error?.message ?? '') }),
    );
    if (source && child.stdin) source.on('error', () => child.kill()).pipe(child.stdin.on('error', ignore));
    else child.stdin?.destroy();
  });
  signal?.throwIfAborted();
  if (source?.errored) throw source.errored;
  source?.destroy();
  return result;
}

export async function git(args: string[], options: GitOptions): Promise<string> {
  const { ok, stdout, stderr } = await tryGit(args, options);
  if (ok) return stdout;
  throw brokenError('git_failed', `git failed: ${stderr.trim()}`, 'Check that git is installed and works.');
}
