// A test script often lints, checks types or measures coverage too. A fixture should not fail a right fix over those.
import { posix } from 'node:path';
import { shellQuote } from '../../../../core/text/format.js';
import { readText } from '../../../../tree/content.js';
import { parentOf, type Tree } from '../../../../tree/tree.js';
import { scriptsOf } from '../../../../verify/runner/command.js';
import { runnersStartedBy } from '../../../../verify/runner/started.js';
import { readTable } from '../manifests.js';
import type { Tested } from '../toolchain.js';
import { dependenciesOf, MANIFEST, membersOf } from './manifests.js';
import { stepsOf } from './scripts.js';

/** Each runner's package, and the line that runs all the tests with it. */
const RUNNERS = {
  // A table of cases may be named like a test file.
  vitest: 'vitest run --passWithNoTests',
  jest: 'jest',
  mocha: 'mocha',
  ava: 'ava --tap',
  tap: 'tap',
  tape: "tape 'test/**/*.js'",
  jasmine: 'jasmine',
  uvu: 'uvu',
};
/** With these a runner also checks types, or a floor of coverage. */
const FURTHER_CHECKS = / --(?:typecheck|coverage)(?:[.=]\S*)?(?!\S)/g;
/** Their config files can ask for that floor too. */
const MEASURES_COVERAGE = /(?<![^\s/])(?:jest(?:\.js)?|vitest)(?!\S)/;
const COVERAGE_WRAPPER = new RegExp(
  `(?<!\\S)(?:nyc|c8) (?:\\S+ +)*?(?=(?:node|${Object.keys(RUNNERS).join('|')})(?!\\S))`,
);
/** Variables, and then what `npx` can take the place of. */
const LEADING = /^((?:\w+=(?:"[^"]*"|'[^']*'|\S*) +)*)(?:(?:npx|yarn|pnpm)(?: exec)? +)?/;

function startsRunner(step: string): boolean {
  const words = step.replace(LEADING, '').replace(/^(?:(?:cross-env|\w+=\S*|-\S*) +)*/, '');
  return runnersStartedBy(step).length > 0 || Object.hasOwn(RUNNERS, words.split(' ', 1)[0] ?? '');
}

/** Outside a script, only npx finds the programs of the project's packages. */
function standalone(step: string): string {
  return /^node /.test(step.replace(LEADING, '')) ? step : step.replace(LEADING, '$1npx --no -- ');
}

function withTestsOnly(step: string): string {
  const plain = step.replace(FURTHER_CHECKS, '').replace(COVERAGE_WRAPPER, '');
  return MEASURES_COVERAGE.test(plain) ? `${plain} --coverage=false` : plain;
}

function scriptsIn(files: Tree, folder: string): Map<string, string> {
  return new Map(Object.entries(scriptsOf(readText(files, posix.join(folder, MANIFEST)))));
}

function testSteps(files: Tree, folder: string): string[] {
  const scripts = scriptsIn(files, folder);
  return scripts.get('test')?.includes('no test specified') ? [] : stepsOf('test', scripts);
}

/** A line that starts only the runners among a test script's steps, if it has any. */
function runnersAmong(steps: string[]): string | undefined {
  const runners = steps.map(withTestsOnly).filter(startsRunner);
  if (runners.length === 0) return undefined;
  return runners.join() === steps.join() ? 'npm test' : runners.map(standalone).join(' && ');
}

/** A workspace's own script often leaves the work to a tool such as turbo, which lints and builds every package. */
function runnersOfMembers(files: Tree, tests: string[]): string | undefined {
  const members = membersOf(files).map(parentOf).sort();
  const folders = new Set(tests.flatMap((test) => members.findLast((one) => test.startsWith(`${one}/`)) ?? []));
  const lines = [...folders].flatMap((folder) => {
    const runners = runnersAmong(testSteps(files, folder));
    return runners ? `cd ${shellQuote(folder)} && ${runners}` : [];
  });
  return lines.length > 1 ? lines.map((line) => `(${line})`).join(' && ') : lines[0];
}

export function nodeCommands({ files, tests }: Tested): string[] {
  const steps = testSteps(files, '');
  const installed = dependenciesOf(readTable(files, MANIFEST));
  const [, line] = Object.entries(RUNNERS).find(([name]) => name in installed) ?? [];
  const bare = line && standalone(withTestsOnly(line));
  const ofRoot = runnersAmong(steps);
  const best = runnersOfMembers(files, tests) ?? ofRoot ?? bare;
  const built = best && scriptsIn(files, '').has('build') && `npm run build && ${best}`;
  return [...new Set([best, built, ofRoot, steps.length > 0 && 'npm test', bare].flatMap((one) => one || []))];
}
