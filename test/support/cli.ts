import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'smol-toml';
import { vi } from 'vitest';
import { tempFolder } from './temp.js';

export const REPO = resolve(import.meta.dirname, '../..');
export const CLI = join(REPO, 'dist/dogfood.cjs');
export const BASE_IMAGE = 'dogfood-base:local';
export const TASKQUEUE = join(REPO, 'fixtures/taskqueue');

/** Starts the built CLI. Await it for `{ exitCode, stdout, stderr }`; a non-zero exit does not throw. */
export function dogfood(cwd, args, options = {}) {
  const stdin = 'input' in options ? {} : { stdin: 'ignore' };
  // Node would read these certificates at every start, and no test needs the host's.
  const env = { NODE_EXTRA_CA_CERTS: undefined, ...options.env };
  return execa(process.execPath, [CLI, ...args], { cwd, reject: false, ...stdin, ...options, env });
}

/** Runs a command with `--output json`, and adds its parsed line as `json`. */
export async function dogfoodJson(cwd, [command, ...args], options = {}) {
  const result = await dogfood(cwd, [command, '--output', 'json', ...args], options);
  if (!result.stdout) throw new Error(`no JSON from dogfood ${command} (exit ${result.exitCode}):\n${result.stderr}`);
  return { ...result, json: JSON.parse(result.stdout) };
}

/** A project whose subject runs its prompt as a shell script, in the ready base image. */
export function shellProject(config = {}, files = {}) {
  const subject = { command: ['sh', '-c', '{prompt}'], ...config.subject };
  const toml = stringify({ image: { use: BASE_IMAGE }, ...config, subject });
  return tempFolder({ 'dogfood.toml': toml, 'task/README': 'a task\n', ...files });
}

/** Runs a shell script as the subject of a `shellProject`, on its `task` folder unless the flags say otherwise. */
export function runScript(project, script, flags = [], options = {}) {
  const place = flags.includes('--fixture') || flags.includes('--workspace') ? [] : ['--fixture', 'task'];
  return dogfoodJson(project, ['run', ...place, ...flags, '--', script], options);
}

export function readIn(folder, path) {
  return readFileSync(join(folder, path), 'utf8');
}

/** Waits until a check stops throwing or returning something false. */
export function eventually(check) {
  const strict = async () => (await check()) || Promise.reject(new Error(`still false: ${check}`));
  return vi.waitFor(strict, { timeout: 60_000, interval: 25 });
}
