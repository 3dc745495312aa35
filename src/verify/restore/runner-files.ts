import { posix } from 'node:path';
import { readText } from '../../tree/content.js';
import { parentOf, type Tree } from '../../tree/tree.js';
import { type CommandReferences, MAKEFILES, shellScriptAt } from '../runner/command.js';
import { SUPPORTED_RUNNERS } from '../runner/supported.js';
import { isForeign, isRunnerConfig, nameOf } from './paths.js';

const PYTHON_MODULE =
  /^(?:(.*?)\/)??(?:unittest|pytest|_pytest|pluggy|runpy|(?:site|user)customize)(?:\/|\.py$|\.(?:[^/]*\.)?so$)/s;
const PLUGIN_LIST = /\.(?:dist|egg)-info\/entry_points\.txt$/i;
const PACKAGES = SUPPORTED_RUNNERS.flatMap(({ packages }) => packages ?? []);
const RUNNER_PACKAGE = new RegExp(`(?:^|/)(?:${PACKAGES.join('|')})(?:/|$)`);
const STARTS_RUNNER = new RegExp(String.raw`\b(?:npm test|${SUPPORTED_RUNNERS.map(({ name }) => name).join('|')})\b`);
const SETUP_SETTING =
  /\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment)['"]?\s*:\s*(\[[^\]]{0,2000}|.{0,200})/g;

/** An installed runner, or a link in `.bin` that would stand in for a program of the test command. */
export function isInstalledRunner(path: string, { words }: CommandReferences): boolean {
  if (!parentOf(path).endsWith('node_modules/.bin')) return RUNNER_PACKAGE.test(path);
  return words.has(nameOf(path)) || ['node', 'sh'].includes(nameOf(path));
}

/** A file of the fixture that the command names and that exists to check the work. Others may be the code under test. */
export function isTestScript(path: string, fixture: Tree, { files }: CommandReferences): boolean {
  if (!files.has(path)) return false;
  if (/(?:^|[/._-])(?:expected|golden)\b/i.test(path)) return true;
  if (/(?:^|[/._-])(?:run)?(?:tests?|check|verify|grade|ci)(?:[._-][^/]*)?$/i.test(path)) {
    return /\.(?:sh|py|rb|pl|[cm]?[jt]s)$|^[^.]*$/.test(nameOf(path));
  }
  return STARTS_RUNNER.test(shellScriptAt(fixture, path) ?? '');
}

/** A new file that would be found before the runner, or that it would load unasked. */
export function shadowsRunner(path: string, fixture: Tree, result: Tree): boolean {
  if (PLUGIN_LIST.test(path)) return !isForeign(path) && !!readText(result, path)?.includes('pytest11');
  if (MAKEFILES.includes(nameOf(path))) return MAKEFILES.some((name) => fixture.has(posix.join(parentOf(path), name)));
  const module = PYTHON_MODULE.exec(path);
  if (!module || isForeign(path)) return false;
  // The project is the runner itself, as in pytest's own repository.
  if (fixture.has(`${module[0]}__init__.py`)) return false;
  // Inside a package it has a longer name, and hides nothing.
  return module[1] === undefined || !result.has(`${module[1]}/__init__.py`);
}

/** The set-up files that the fixture's jest or vitest settings name, with or without their extensions. */
export function setupFilesOf(fixture: Tree): Set<string> {
  const files = new Set<string>();
  for (const path of fixture.keys()) {
    if (!/(?:package\.json|config\.\w+)$/.test(path) || isForeign(path)) continue;
    if (!isRunnerConfig(path) && !/^(?:package|vite)\./.test(nameOf(path))) continue;
    for (const [, value = ''] of (readText(fixture, path) ?? '').matchAll(SETUP_SETTING)) {
      for (const [, name = ''] of value.matchAll(/['"](?:<rootDir>\/)?([^'",]+)['"]/g)) {
        files.add(posix.join(parentOf(path), name));
      }
    }
  }
  return files;
}
