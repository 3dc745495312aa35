import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CopiedPaths } from '../../../src/image/dockerfile/copied-paths.js';
import { affectsMoreThanLabel, dependenciesOf } from '../../../src/image/dockerfile/dependencies.js';
import { allowing, runs, unlessStuck } from './outcome.js';

const KEYWORDS = ['FROM ', 'ARG ', 'RUN ', 'COPY ', 'ONBUILD ', 'LABEL ', '# escape=`\n', '# syntax='];
const PIECES = [
  ...'aA01 \t\n\r\\`"\'$={}[]()*?#%:-,/',
  '<<',
  '${A',
  '$A',
  ' AS a',
  '--from=',
  '--mount=',
  '\\"',
  '\\\n',
];
const piece = fc.constantFrom(...KEYWORDS, ...PIECES);
const pieces = (maxLength) => fc.array(piece, { minLength: 1, maxLength }).map((all) => all.join(''));

/** Everything that we ask of a Dockerfile. Undefined if it is refused. */
function read(text) {
  try {
    return unlessStuck(() => {
      const { bases, stages } = dependenciesOf(text, undefined, new Map(), new Map());
      new CopiedPaths(stages.flat()).covers(`${'a'.repeat(200)}/b`);
      affectsMoreThanLabel(stages, 'A', 'label');
      return bases.map(({ reference }) => reference);
    });
  } catch (error) {
    return allowing('too_many_stages')(error);
  }
}

test('any text is read', () => {
  const line = fc.tuple(fc.constantFrom(...KEYWORDS), pieces(12)).map((parts) => parts.join(''));
  const property = fc.property(fc.array(line), (lines) => Array.isArray(read(lines.join('\n'))));
  fc.assert(property, runs(1000));
});

test('a few pieces, repeated to a great length, are read', () => {
  const start = fc.constantFrom('ARG A=', 'FROM ', 'FROM a\nRUN ', 'FROM a\nCOPY ', 'FROM a\nCOPY ["', 'FROM a\n');
  const property = fc.property(start, pieces(3), (before, part) => void read(`${before}${part.repeat(10_000)} x`));
  fc.assert(property, runs(100));
});

test('comments, blank lines, continued lines and CRLF change no base', () => {
  const words = 'ARG A=a\nFROM $A AS one\nFROM b\nCOPY --from=one x y\nRUN --mount=from=c true'.split(/( |\n)/);
  const spaces = {
    ' ': [' ', '\t ', ' \\\n', ' \\ \r\n# FROM no\n\n'],
    '\n': ['\n', '\r\n', ' \n\n  ', '\n# FROM no \\\n'],
  };
  const spelling = fc.tuple(...words.map((word) => fc.constantFrom(...(spaces[word] ?? [word]))));
  const property = fc.property(spelling, (all) => void expect(read(all.join(''))).toEqual(['b', 'a', 'c']));
  fc.assert(property, runs(200));
});

test.each([
  ['an argument that doubles', `ARG A=a\n${'ARG A=$A$A\n'.repeat(100)}FROM b`, ['b']],
  ['many stars in a variable', `ARG A=${'a'.repeat(200)}\nARG B=\${A##${'*a'.repeat(40)}b}\nFROM b`, ['b']],
  ['many stars in a source', `FROM b\nCOPY ${'*a'.repeat(40)}b /`, ['b']],
  ['a long source', `FROM b\nCOPY ${'a'.repeat(1e6)} /`, ['b']],
  ['an open quote before escaped ones', `FROM b\nCOPY ["${'\\"'.repeat(5e5)}`, ['b']],
  ['ONBUILD within ONBUILD', `FROM b\n${'ONBUILD '.repeat(1e5)}COPY a /`, ['b']],
  ['a chain of 1,000 stages', `FROM b AS a\n${'FROM a AS a\n'.repeat(999)}`, ['b']],
  ['a longer chain', `FROM b AS a\n${'FROM a AS a\n'.repeat(1e5)}`, undefined],
])('%s is read or refused', (_, text, bases) => {
  expect(read(text)).toEqual(bases);
});
