import type { Readable } from 'node:stream';
import { brokenError } from './errors.js';

export interface GitOptions {
  cwd: string;
  input?: string | Uint8Array | Readable;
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
  const { execa } = await import('execa');
  const result = await execa('git', args, {
    cwd,
    reject: false,
    cleanup: false,
    stripFinalNewline: false,
    ...(input === undefined ? { stdin: 'ignore' } : { input }),
    ...(env && { env: { PATH: process.env.PATH, ...env }, extendEnv: false }),
    ...(signal && { cancelSignal: signal }),
  });
  signal?.throwIfAborted();
  return { ok: !result.failed, stdout: result.stdout ?? '', stderr: result.stderr || (result.shortMessage ?? '') };
}

export async function git(args: string[], options: GitOptions): Promise<string> {
  const { ok, stdout, stderr } = await tryGit(args, options);
  if (ok) return stdout;
  throw brokenError('git_failed', `git ${args[0]} failed: ${stderr.trim()}`, 'Check that git is installed and works.');
}
