// `go test` learns of results from what the test binary prints, and the code under test can print too.
// So each package gets one last test with a name that cannot be foreseen: only a real run reports it.
import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import { readText } from '../../tree/content.js';
import { fileEntry, parentOf, type Tree } from '../../tree/tree.js';
import { isForeign, nameOf } from '../restore/paths.js';
import type { CommandReferences } from './command.js';

const COMMENT_OR_PACKAGE = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|\bpackage\s+([\p{L}\d_]+)/gu;

/** How the names of the sentinel tests start, unless the command would not run them. */
export function sentinelTestFor({ words }: CommandReferences): string | undefined {
  const selects = ['-run', '--run', '-test.run', '-skip'].some((flag) => words.has(flag));
  return words.has('go') && !selects ? `TestDogfood${randomBytes(8).toString('hex')}` : undefined;
}

function isGoTest(path: string): boolean {
  return /^[^._].*_test\.go$/.test(nameOf(path)) && !isForeign(path) && !/(^|\/)testdata\//.test(path);
}

/** A file up to the end of its package clause, with the package of its external tests named there. */
function headerOf(source: string): string | undefined {
  for (const { index, 1: name } of source.matchAll(COMMENT_OR_PACKAGE)) {
    if (!name) continue;
    // A setting such as `//go:debug` may not be repeated.
    const comments = source.slice(0, index).replace(/^\/\/go:(?!build).*\n/gm, '');
    return `${comments}package ${name.replace(/_test$/, '')}_test`;
  }
  return undefined;
}

/** Each test file gets a sentinel with its header and the end of its name, so Go builds both or neither. */
export function withSentinelTest(tree: Tree, sentinelTest: string): Tree {
  const extended = new Map(tree);
  for (const [index, path] of [...tree.keys()].filter(isGoTest).entries()) {
    const header = headerOf(readText(tree, path) ?? '');
    if (header === undefined) continue;
    // Go reads a system and an architecture from what follows the first underscore.
    const file = posix.join(parentOf(path), nameOf(path).replace(/^[^_]*/, `zzzdogfood${index}`));
    extended.set(file, fileEntry(`${header}\n\nimport "testing"\n\nfunc ${sentinelTest}x${index}(*testing.T) {}\n`));
  }
  return extended;
}
