import { existsSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Fixture } from '../../config/fixture.js';
import type { TaskOptions } from '../../context/options.js';
import { usageError } from '../../core/errors.js';
import { isWithin } from '../../core/names.js';
import { findEndpoint } from '../../engine/endpoint.js';
import { STATE_FOLDER, type StorePaths } from '../../evidence/store/paths.js';
import type { TestSettings } from '../../record/tests.js';
import type { Session } from '../../sandbox/docker/session.js';
import { freshRepository } from '../../tree/git/fresh-repository.js';
import { readInputFolder } from '../../tree/intake.js';
import { EMPTY_TREE, overlay, type Tree } from '../../tree/tree.js';
import { detectTestCommand } from '../../verify/runner/detect.js';
import type { TestTrees } from '../../verify/verifier.js';

export const TEST_TIMEOUT_MS = 600_000;

/** A fixture's files, as read. */
export interface FixtureFiles extends TestTrees {
  tests: TestSettings | undefined;
}

/** What dogfood keeps inside a folder, such as earlier runs with their hidden tests. The subject must not see it. */
export function oursWithin(folder: string, home: StorePaths): string[] {
  if (isWithin(folder, home.runs) && isWithin(home.runs, folder)) {
    throw usageError('bad_folder', `${folder} is the runs folder itself`, 'Keep the runs elsewhere, with --runs-dir.');
  }
  const ours = new Set([home.runs, home.state, join(folder, STATE_FOLDER)].filter((path) => isWithin(folder, path)));
  const outermost = [...ours].filter((path) => ![...ours].some((other) => other !== path && isWithin(other, path)));
  return outermost.map((path) => relative(folder, path));
}

/** Whoever can reach the engine's socket owns the host. */
export function refuseEngineSocket(folder: string): void {
  const sockets = [findEndpoint().url.replace('unix://', ''), '/var/run/docker.sock'].filter(existsSync);
  if (!sockets.some((socket) => isWithin(folder, realpathSync(socket)))) return;
  throw usageError('bad_folder', `${folder} holds the engine's socket`, "Name the project's own folder.");
}

function testSettings(fixture: Fixture, options: TaskOptions, command: string): TestSettings {
  const { protect, timeout = TEST_TIMEOUT_MS, image, report } = fixture.verify;
  // A report belongs to the command that writes it.
  const ownCommand =
    options.verify !== undefined && fixture.verify.command && options.verify !== fixture.verify.command;
  return {
    command,
    protect: options.protect ?? protect,
    timeout_ms: timeout,
    image,
    report: ownCommand ? undefined : report,
  };
}

/** Reads a fixture's files, and refuses one that cannot be copied whole. It creates nothing. */
export async function readFixtureFiles(
  home: StorePaths,
  fixture: Fixture,
  options: TaskOptions,
  signal?: AbortSignal,
): Promise<FixtureFiles> {
  const inPlace = options.workspace !== undefined;
  const read = async (folder: string | undefined, leaveOut: string[]): Promise<Tree | undefined> => {
    if (folder === undefined) return undefined;
    if (inPlace) refuseEngineSocket(folder);
    return readInputFolder(folder, { leaveOut: [...leaveOut, ...oursWithin(folder, home)], whole: !inPlace, signal });
  };
  const original = (await read(fixture.workspace, fixture.git === 'keep' ? [] : ['.git'])) ?? EMPTY_TREE;
  const hidden = (await read(fixture.hidden, ['.git'])) ?? EMPTY_TREE;
  const solution = await read(fixture.solution, ['.git']);
  const given = options.verify ?? fixture.verify.command;
  const command = given ?? detectTestCommand(overlay(original, hidden));
  const tests = command === undefined ? undefined : testSettings(fixture, options, command);
  return { original, hidden, solution, tests };
}

/** The workspace as the subject gets it. */
export async function startingTree(
  original: Tree,
  fixture: Fixture,
  home: StorePaths,
  session: Session,
): Promise<Tree> {
  if (fixture.git !== 'fresh') return original;
  return new Map([...original, ...(await freshRepository(original, home.cache, () => session.scratch()))]);
}
