// What a path is to a test runner, going by its name alone.
import { SCRIPT, SUPPORTED_RUNNERS } from '../runner/supported.js';

function anyOf(...sources: string[]): RegExp {
  return new RegExp(`(?:^|/)(?:${sources.join('|')})`, 's');
}

const CACHE = anyOf(
  String.raw`(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|\.nyc_output)(?:/|$)`,
  String.raw`node_modules/\.(?:cache|vite|vite-temp|vitest)(?:/|$)`,
  String.raw`(?:\.coverage|\.DS_Store|\.eslintcache|[^/]*\.(?:py[co]|tsbuildinfo))$`,
);
const FOREIGN = anyOf(String.raw`(?:\.git|node_modules|site-packages|vendor|\.?venv|\.tox)/`);
const BUILT = /^(?:dist|build|target|out)\//;
const TEST_FOLDER = anyOf('(?:tests?|__tests__|__snapshots__|testdata)/');
const TEST_NAME = anyOf(
  String.raw`(?:tests?|test_[^/]*|[^/]*_tests?)\.(?:py|sh|rb|c|cc|cpp)$`,
  String.raw`(?:test|test-[^/]*|[^/]*[._-](?:test|spec))\.${SCRIPT}$`,
  String.raw`[^/]*(?:_test\.(?:go|exs)|_spec\.rb|Tests?\.(?:java|kt|cs|php)|\.bats)$`,
);
const CODE = new RegExp(String.raw`\.(?:py|so|go|rs|java|kt|sh|rb|snap|node|${SCRIPT})$|(?:^|/)package\.json$`);
const RUNNER_CONFIG = anyOf(
  String.raw`(?:\.npmrc|\.yarnrc(?:\.yml)?)$`,
  ...SUPPORTED_RUNNERS.flatMap(({ configFiles }) => configFiles ?? []),
);

export function isCache(path: string): boolean {
  return CACHE.test(path);
}

/** Installed packages and git's own files: their tests and settings are not the fixture's. */
export function isForeign(path: string): boolean {
  return FOREIGN.test(path);
}

export function hasTestName(path: string): boolean {
  return TEST_NAME.test(path) && !isForeign(path);
}

export function isInTestFolder(path: string): boolean {
  return TEST_FOLDER.test(path) && !isForeign(path);
}

/** A test, or a helper or data file that lies with the tests. Compiled copies are build output. */
export function isTestFile(path: string): boolean {
  return (hasTestName(path) || isInTestFolder(path)) && !BUILT.test(path) && !isCache(path);
}

export function isCode(path: string): boolean {
  return CODE.test(path);
}

/** A file that exists only to configure or extend a runner. */
export function isRunnerConfig(path: string): boolean {
  return RUNNER_CONFIG.test(path) && !isForeign(path);
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}
