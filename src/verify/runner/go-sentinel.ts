// `go test` learns of results from what the test binary prints, and the code under test can print too.
// So each package gets one last test with a name that cannot be foreseen: only a real run reports it.
import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import { readText } from '../../tree/content.js';
import { fileEntry, parentOf, type Tree } from '../../tree/tree.js';
import { isForeign } from '../restore/paths.js';
import type { CommandReferences } from './command.js';

/** The name for a sentinel test, unless the command would not run it. */
export function sentinelTestFor({ words }: CommandReferences): string | undefined {
  const selects = ['-run', '--run', '-test.run', '-skip'].some((flag) => words.has(flag));
  return words.has('go') && !selects ? `TestDogfood${randomBytes(8).toString('hex')}` : undefined;
}

export function withSentinelTest(tree: Tree, sentinelTest: string): Tree {
  const extended = new Map(tree);
  for (const path of tree.keys()) {
    if (!path.endsWith('_test.go') || isForeign(path) || /(^|\/)testdata\//.test(path)) continue;
    const file = posix.join(parentOf(path), 'zzz_dogfood_test.go');
    const [, name] = /^package (\w+?)(?:_test)?\b/m.exec(readText(tree, path) ?? '') ?? [];
    if (name)
      extended.set(
        file,
        fileEntry(`package ${name}_test\n\nimport "testing"\n\nfunc ${sentinelTest}(*testing.T) {}\n`),
      );
  }
  return extended;
}
