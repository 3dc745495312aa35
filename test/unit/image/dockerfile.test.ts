import { describe, expect, test } from 'vitest';
import { CopiedPaths } from '../../../src/image/dockerfile/copied-paths.js';
import { affectsMoreThanLabel, dependenciesOf } from '../../../src/image/dockerfile/dependencies.js';
import { expand, instructionsOf } from '../../../src/image/dockerfile/instructions.js';

function basesOf(text: string, target?: string, args: Record<string, string> = {}): string[] {
  const { bases } = dependenciesOf(text, target, new Map(Object.entries(args)), new Map([['TARGETARCH', 'amd64']]));
  return bases.map(({ reference, role }) => `${role} ${reference}`);
}

describe('the bases of a build', () => {
  test.each([
    ['FROM scratch', []],
    ['from --platform=linux/amd64 a:1 as One\r\nFROM one\r\n', ['parent a:1']],
    ['FROM a AS unused\nFROM b', ['parent b']],
    ['FROM a\nFROM b\nCOPY --chown=1 --from=0 x y\nCOPY --from=c x y', ['parent b', 'other a', 'other c']],
    ['FROM a\nRUN --mount=type=cache,target=/c --mount=from=b,target=/b true', ['parent a', 'other b']],
    ['FROM a AS one\nFROM b AS one\nFROM one', ['parent b']],
    ['FROM a AS a', ['parent a']],
    ['ARG A=a B="b"\nARG C=$A/$B\nFROM $C:$TARGETARCH', ['parent a/b:amd64']],
    ['FROM \\\n# note\n\n  a', ['parent a']],
    ['# escape=`\nFROM `\n a\nRUN dir c:\\\nCOPY --from=b x y', ['parent a', 'other b']],
    [
      'FROM a\nRUN python3 <<-"END" && cat <<TWO\nfrom os import path\n\tEND\nFROM no\nTWO\nCOPY --from=b x y',
      ['parent a', 'other b'],
    ],
    ['FROM a\nRUN echo "1 <<2" $((1<<2))\nFROM b', ['parent b']],
    ['FROM a\nRUN echo $((1 <<2)) $(( (1 + 1) <<2 ))\nFROM b', ['parent b']],
    ['FROM a\nRUN echo $((1 <<2)) && cat <<END\nFROM no\nEND', ['parent a']],
    ['# syntax = front:1\nFROM a', ['syntax front:1', 'parent a']],
    ['# note\n# syntax=front:1\nFROM a', ['parent a']],
  ])('%j', (text, bases) => {
    expect(basesOf(text)).toEqual(bases);
  });

  test('follow the target, and arguments that are declared', () => {
    expect(basesOf('ARG A=a\nFROM $A$B AS one\nFROM b', 'ONE', { A: 'given', B: 'undeclared' })).toEqual([
      'parent given',
    ]);
  });

  test('a misspelt target gets the nearest stage', () => {
    const hint = 'Did you mean "runtime"?';
    expect(() => basesOf('FROM a AS build\nFROM a AS runtime', 'runtim')).toThrow(expect.objectContaining({ hint }));
  });
});

test.each([
  ['{A}', 'a.b.c'],
  ['{EMPTY:-$A}', 'a.b.c'],
  ['{EMPTY-x}', ''],
  ['{UNSET-x}', 'x'],
  ['{A:+x}', 'x'],
  ['{UNSET:+x}', ''],
  ['{A%.*}', 'a.b'],
  ['{A%%.*}', 'a'],
  ['{A#*.}', 'b.c'],
  ['{A##*.}', 'c'],
])('the variable %s is %j', (braces, value) => {
  expect(expand(`$${braces}`, new Map(Object.entries({ A: 'a.b.c', EMPTY: '' })))).toBe(value);
});

test.each([
  ['COPY . /app', '.git', true],
  ['COPY src lib/ /app/', '.env', false],
  ['COPY ./src/ /app', 'src/a/b', true],
  ['COPY .git/HEAD /', '.git', true],
  ['COPY * /', '.git/HEAD', true],
  ['COPY *.json /', '.git', false],
  ['COPY ["a b", "/"]', 'a b', true],
  ['ADD $SOURCE /', '.env', true],
  ['COPY src/$NAME /', '.env', false],
  ['COPY --from=build . /', '.env', false],
  ['RUN --mount=target=/src make', '.env', true],
  ['RUN --mount=type=bind,source=src,target=/src --mount=type=cache,target=/c make', '.env', false],
  ['ONBUILD COPY . /', '.env', true],
])('%s can read %s: %s', (text, path, covered) => {
  expect(new CopiedPaths(instructionsOf(text)).covers(path)).toBe(covered);
});

test.each([
  ['ARG REV\nLABEL a=b "revision"="$REV"', false],
  ['RUN make\nARG REV\nLABEL revision=$REV', false],
  ['ARG REVISION\nRUN make', false],
  ['ARG REV\nRUN make', true],
  ['ARG REV\nLABEL version=$REV', true],
  ['ARG REV\nCOPY <<END /version\n$REV\nEND', true],
])('in %j, REV changes more than the revision label: %s', (text, affects) => {
  expect(affectsMoreThanLabel([instructionsOf(text)], 'REV', 'revision')).toBe(affects);
});
