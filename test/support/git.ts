import { execFileSync } from 'node:child_process';
import { writeFiles } from './temp.js';

export function git(cwd: string, ...args: string[]): string {
  const settings = ['user.name=test', 'user.email=test@example.com', 'protocol.file.allow=always'];
  return execFileSync('git', [...settings.flatMap((one) => ['-c', one]), ...args], { cwd, stdio: 'pipe' }).toString();
}

/** Writes files and commits all that has changed, in a repository that it makes at need. Returns `root`. */
export function commit(root: string, files: Record<string, string>, message = 'step'): string {
  git(writeFiles(root, files), 'init', '-q');
  git(root, 'add', '.');
  git(root, 'commit', '-q', '--allow-empty-message', '-m', message);
  return root;
}
