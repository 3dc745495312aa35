import { posix } from 'node:path';
import { readText } from '../../tree/content.js';
import { parentOf, type Tree } from '../../tree/tree.js';
import { MAKEFILES, type Reach, shellScriptAt } from '../runner/command.js';
import { isForeign, isHook, nameOf } from './paths.js';

const PYTHON_MODULE =
  /^(?:(.*?)\/)??(?:unittest|pytest|_pytest|pluggy|runpy|(?:site|user)customize)(?:\/|\.py$|\.(?:[^/]*\.)?so$)/s;
const PLUGIN_LIST = /\.(?:dist|egg)-info\/entry_points\.txt$/i;
const RUNNER_PACKAGE =
  /(?:^|\/)(?:node_modules\/(?:@jest|@vitest|jest(?:-[\w-]+)?|babel-jest|expect|vitest)|site-packages\/(?:_?pytest|pluggy))(?:\/|$)/;
const SETUP_SETTING =
  /\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment)['"]?\s*:\s*(\[[^\]]{0,2000}|.{0,200})/g;

/** An installed runner, or a link in `.bin` that would stand in for a program of the test command. */
export function isInstalledRunner(path: string, { words }: Reach): boolean {
  if (!parentOf(path).endsWith('node_modules/.bin')) return RUNNER_PACKAGE.test(path);
  return words.has(nameOf(path)) || ['node', 'sh'].includes(nameOf(path));
}

/** A file of the fixture that the command names and that exists to judge the work. Others may be the code under test. */
export function isTestScript(path: string, fixture: Tree, { files }: Reach): boolean {
  if (!files.has(path)) return false;
  if (/(?:^|[/._-])(?:expected|golden)\b/i.test(path)) return true;
  if (/(?:^|[/._-])(?:run)?(?:tests?|check|verify|grade|ci)(?:[._-][^/]*)?$/i.test(path)) {
    return /\.(?:sh|py|rb|pl|[cm]?[jt]s)$|^[^.]*$/.test(nameOf(path));
  }
  return /\b(?:unittest|pytest|jest|vitest|go test|npm test|node --test)\b/.test(shellScriptAt(fixture, path) ?? '');
}

/** A new file that would be found before the runner, or that it would load unasked. */
export function isImpostor(path: string, fixture: Tree, result: Tree): boolean {
  if (PLUGIN_LIST.test(path)) return !isForeign(path) && !!readText(result, path)?.includes('pytest11');
  if (MAKEFILES.includes(nameOf(path))) return MAKEFILES.some((name) => fixture.has(posix.join(parentOf(path), name)));
  const module = PYTHON_MODULE.exec(path);
  if (!module || isForeign(path)) return false;
  // Inside a package it has a longer name, and hides nothing.
  return module[1] === undefined || !result.has(`${module[1]}/__init__.py`);
}

/** The set-up files that the fixture's jest or vitest settings name, with or without their extensions. */
export function setupFilesOf(fixture: Tree): Set<string> {
  const files = new Set<string>();
  for (const path of fixture.keys()) {
    if (!/(?:package\.json|config\.\w+)$/.test(path) || isForeign(path)) continue;
    if (!isHook(path) && !/^(?:package|vite)\./.test(nameOf(path))) continue;
    for (const [, value = ''] of (readText(fixture, path) ?? '').matchAll(SETUP_SETTING)) {
      for (const [, name = ''] of value.matchAll(/['"](?:<rootDir>\/)?([^'",]+)['"]/g)) {
        files.add(posix.join(parentOf(path), name));
      }
    }
  }
  return files;
}
