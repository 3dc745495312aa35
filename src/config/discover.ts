import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { usageError } from '../core/errors.js';
import { listSome } from '../core/text/format.js';
import type { Note } from '../record/common.js';
import type { Unsupported } from '../record/suite/suite.js';
import { isHarborTask, TASK_FILE, unsupportedTask, whyUnsupported } from './harbor/task.js';
import { FIXTURE_FILE, refuseFaultyTask, tasksIn } from './layouts.js';
import { existingFolder } from './project.js';

export interface FoundFixture {
  /** Unique in the suite, and the same on every machine. */
  name: string;
  path: string;
}

export interface Discovered {
  fixtures: FoundFixture[];
  unsupported: Unsupported[];
  warnings: Note[];
}

/** What looks as if it was meant to be in a collection, and is not. */
function passedOver(collection: string, found: readonly string[]): string[] {
  return readdirSync(collection, { withFileTypes: true })
    .filter((entry) => !entry.isFile() && !entry.name.startsWith('.'))
    .map(({ name }) => join(collection, name))
    .filter((path) => !found.some((fixture) => `${fixture}${sep}`.startsWith(`${path}${sep}`)));
}

/** A search follows no link, and a gate must not be met without the tasks that lie behind one. */
function refuseUnreached(missed: readonly string[], found: readonly string[]): void {
  const tasksBehind = (path: string): string[] => (existsSync(path) ? tasksIn(realpathSync(path), '', Infinity) : []);
  const unreached = missed.filter((path) => tasksBehind(path).some((task) => !found.includes(task)));
  if (unreached.length === 0) return;
  const message = `the tasks in ${listSome(unreached)} would be left out, since they lie behind a link or too deep`;
  throw usageError('bad_fixture', message, 'Name such a folder too, or move it out of the collection.');
}

/** The shortest ending of a path that no other one has. */
function nameAmong(path: string, all: readonly string[]): string {
  const parts = path.split(sep);
  const endings = parts.map((_, index) => parts.slice(-1 - index).join('/'));
  return endings.find((ending) => all.every((other) => other === path || !other.endsWith(`/${ending}`))) ?? path;
}

/** Sets apart the Harbor tasks that cannot run here, unless that leaves nothing. */
function splitUnsupported(all: FoundFixture[]): Omit<Discovered, 'warnings'> {
  const reasons = all.map(({ path }) => (isHarborTask(path) ? whyUnsupported(path) : undefined));
  const unsupported = all.flatMap(({ name }, index) => (reasons[index] ? [{ name, reason: reasons[index] }] : []));
  if (unsupported.length < all.length) return { fixtures: all.filter((_, index) => !reasons[index]), unsupported };
  throw unsupportedTask(
    listSome(
      unsupported.map(({ name, reason }) => `the Harbor task ${name} ${reason}`),
      3,
    ),
  );
}

/** A folder stands for the fixtures and Harbor tasks below it. If there are none, it is itself a plain fixture. */
export function discoverFixtures(given: readonly string[]): Discovered {
  if (given.length === 0)
    throw usageError('no_fixture', 'there is nothing to work on', 'Name a fixture or a folder of them.');
  const skipped: string[] = [];
  const found = given.flatMap((path) => {
    const folder = existingFolder(
      [FIXTURE_FILE, TASK_FILE].includes(basename(path)) ? dirname(path) : path,
      'the fixture',
    );
    const inside = tasksIn(folder);
    inside.forEach(refuseFaultyTask);
    if (inside.length === 0 || inside[0] === folder) return folder;
    skipped.push(...passedOver(folder, inside));
    return inside;
  });
  const paths = [...new Set(found)];
  const missed = skipped.filter((path) => !paths.includes(existsSync(path) ? realpathSync(path) : path));
  missed.forEach(refuseFaultyTask);
  refuseUnreached(missed, paths);
  const warning = {
    code: 'not_a_fixture',
    message: `left out, for want of a ${FIXTURE_FILE} or ${TASK_FILE}: ${listSome(missed.map((path) => basename(path)))}`,
    hint: 'Name such a folder itself to have it run.',
  };
  return {
    ...splitUnsupported(paths.map((path) => ({ name: nameAmong(path, paths), path }))),
    warnings: missed.length > 0 ? [warning] : [],
  };
}
