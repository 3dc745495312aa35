import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';

/** Fixtures under tasks/, whose prompts are shell scripts that pass by exiting 0. */
export function tasks(scripts: Record<string, string>): Record<string, string> {
  const entries = Object.entries(scripts).map(([name, prompt]) => [
    `tasks/${name}/fixture.toml`,
    stringify({ prompt, git: 'none', expect: { exit: 0 } }),
  ]);
  return Object.fromEntries(entries);
}

function namesIn(project: string, folder: string): string[] {
  const path = join(project, '.dogfood', folder);
  return existsSync(path) ? readdirSync(path).sort() : [];
}

export const runIds = (project: string): string[] => namesIn(project, 'runs');

export function suiteFile(project: string): string {
  return join(project, '.dogfood/suites', namesIn(project, 'suites').at(-1) ?? '', 'suite.json');
}

/** How many runs have printed a word. */
export function saidBy(project: string, word: string): number {
  const logs = runIds(project).map((id) => join(project, '.dogfood/runs', id, 'out/stdout.log'));
  return logs.filter((log) => existsSync(log) && readFileSync(log, 'utf8').includes(word)).length;
}
