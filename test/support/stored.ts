import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { tempFolder } from './temp.js';

const archiveOf = (release) => join(import.meta.dirname, `../data/release-${release}.tar.gz`);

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

/** The suites in the archive of 0.1.0. `before` and `after` are the two sides of one comparison. */
export const SUITES = {
  finished: 'suite-20261225-124138-a1b53e',
  interrupted: 'suite-20261225-124142-2f39e8',
  before: 'suite-20261225-124146-8e64de-a',
  after: 'suite-20261225-124146-8e64de-b',
};

/** The suites in the archive of 0c10bf9. A comparison is a pair of them. */
export const SUITES_0C10BF9 = {
  recorded: 'suite-20270102-141125-194988',
  replayed: 'suite-20270102-141126-0b1760',
  stopped: 'suite-20270102-141127-059753',
  confirmed: ['suite-20270102-141103-e4e332-a', 'suite-20270102-141103-e4e332-b'],
  confirming: ['suite-20270102-141108-bb3913-a', 'suite-20270102-141108-bb3913-b'],
};

/** What a release stored and printed. test/data/README.md lists the contents. */
export function unpackRelease(finished = onTestFinished, release = '0.1.0') {
  const root = tempFolder({}, finished);
  execFileSync('tar', ['--no-same-owner', '-xpzf', archiveOf(release), '-C', root]);
  return { root, project: join(root, 'project') };
}

/** One text file of that archive. */
export function readFromRelease(path, release = '0.1.0') {
  return execFileSync('tar', ['-xzOf', archiveOf(release), path], { encoding: 'utf8' });
}
