import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { onTestFinished } from 'vitest';
import { ownRepository } from '../../../src/image/build/tags.js';
import { tempFolder, writeFiles } from '../../support/temp.js';

function host(cwd: string, program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd, stdio: 'pipe' }).toString().trim();
}

export function git(cwd: string, ...args: string[]): string {
  return host(cwd, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args);
}

/** Commits all that is in `root`. The images of the projects in `folders` are removed after the test. */
export function commitAll(root: string, folders = [root]): void {
  git(root, 'init', '-q');
  git(root, 'add', '.');
  git(root, 'commit', '-qm', 'An agent that works');
  onTestFinished(() => {
    const tags = folders.map((one) =>
      host(root, 'docker', 'images', '--format={{.Repository}}:{{.Tag}}', ownRepository(one)),
    );
    host(root, 'docker', 'rmi', ...tags.join('\n').split('\n').filter(Boolean));
  });
}

/** A committed project with a Dockerfile, whose subject runs its prompt as a shell script. */
export function committedAgent(files: Record<string, string>, config = {}): string {
  const root = tempFolder(files);
  const defaults = {
    image: { name: `${ownRepository(root)}:working` },
    subject: { command: ['sh', '-c', '{prompt}'] },
  };
  commitAll(writeFiles(root, { 'dogfood.toml': stringify({ ...defaults, ...config }) }));
  return root;
}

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
