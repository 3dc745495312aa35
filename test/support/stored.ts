import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from './temp.js';

/**
 * A project with a run folder as format 1 wrote it: two rounds of a task that needs three, by an image that is gone.
 * Every later version must open it, so it is never made again. It is an archive because git would lose its modes.
 */
export function unpackFormat1() {
  const project = tempFolder();
  const runs = join(project, '.dogfood/runs');
  mkdirSync(runs, { recursive: true });
  execFileSync('tar', ['-xpzf', join(import.meta.dirname, '../data/format-1.tar.gz'), '-C', runs]);
  return { project, dir: join(runs, 'format-1') };
}
