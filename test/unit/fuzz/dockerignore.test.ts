import fc from 'fast-check';
import { expect, test } from 'vitest';
import { IgnoreRules } from '../../../src/image/context/ignore.js';
import { allowing, runs, unlessStuck } from './outcome.js';

const rulesOf = (text) => new IgnoreRules(Buffer.from(text), '.dockerignore');
const joined = (parts, separator, maxLength) =>
  fc.array(parts, { minLength: 1, maxLength }).map((all) => all.join(separator));

/** Each part of a name in a pattern, with what it means as a regular expression. */
const MEANINGS = {
  a: 'a',
  b: 'b',
  '😀': '😀',
  '\\*': '\\*',
  '?': '[^/]',
  '[ab]': '[ab]',
  '[^a]': '[^a]',
  'a*': 'a[^/]*',
};
const path = joined(joined(fc.constantFrom('a', 'b', '😀', '*'), '', 3), '/', 4);
const name = fc.oneof(
  fc.constantFrom(['*', '[^/]*'], ['**', '**']),
  fc
    .array(fc.constantFrom(...Object.keys(MEANINGS)), { minLength: 1, maxLength: 3 })
    .map((parts) => [parts.join(''), parts.map((part) => MEANINGS[part]).join('')]),
);
const pattern = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => {
  const source = names.map(([, meaning]) => meaning).join('/');
  const expression = new RegExp(`^${source.replace(/\*\*\/|\*\*$/g, (all) => (all === '**' ? '.*' : '(.*/)?'))}$`, 'u');
  return { text: names.map(([text]) => text).join('/'), expression };
});
const rules = fc.array(fc.tuple(fc.boolean(), pattern), { maxLength: 4 });
const fileOf = (all) => all.map(([keeps, { text }]) => (keeps ? `!${text}` : text)).join('\n');
const withFolders = (file) => file.split('/').map((_, at, names) => names.slice(0, at + 1).join('/'));

test('the last rule that matches a path, or a folder above it, decides', () => {
  const property = fc.property(rules, path, (all, file) => {
    const last = all.findLast(([, { expression }]) => withFolders(file).some((one) => expression.test(one)));
    expect(rulesOf(fileOf(all)).ignores(file)).toBe(last?.[0] === false);
  });
  fc.assert(property, runs(2000));
});

test('an ignored folder is searched if it holds a file that is kept', () => {
  const property = fc.property(rules, path, (all, file) => {
    const read = rulesOf(`*\n${fileOf(all)}`);
    const closed = withFolders(file).filter((folder) => read.ignores(folder) && !read.mayKeepBelow(folder));
    expect(closed.length === 0 || read.ignores(file)).toBe(true);
  });
  fc.assert(property, runs(2000));
});

test('any bytes give rules or a clear error', () => {
  const text = joined(fc.constantFrom(...'*?[]^-\\/!.#( \r\nab😀', '**', '..'), '', 30).map((one) => Buffer.from(one));
  const property = fc.property(fc.oneof(text, fc.uint8Array()), path, (bytes, file) => {
    try {
      const read = rulesOf(bytes);
      expect([read.ignores(file), read.mayKeepBelow(file)]).toEqual([expect.any(Boolean), expect.any(Boolean)]);
    } catch (error) {
      allowing('bad_dockerignore')(error);
    }
  });
  fc.assert(property, runs(2000));
});

test.each([
  ['*a', 'a'.repeat(200)],
  ['*?', 'a'.repeat(200)],
  ['**/a/', 'a/'.repeat(100)],
  ['**/', 'a/'.repeat(100)],
])('a pattern that repeats %s is matched without backtracking', (part, file) => {
  expect(unlessStuck(() => rulesOf(`${part.repeat(40)}b`).ignores(`${file}bc`))).toBe(false);
});
