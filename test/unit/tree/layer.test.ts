import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyLayer, layerDeletes, layerOf } from '../../../src/tree/layer.js';
import { changesBetween, EMPTY_TREE, overlay, treeDigest, treeOfTexts } from '../../../src/tree/tree.js';

const treeWith = (...paths) => treeOfTexts(Object.fromEntries(paths.map((path) => [path, ''])));

test.each([
  ['a file', ['a/b', 'a/c'], ['a/b.dogfood-delete'], ['a', 'a/c']],
  ['a folder', ['a/b/c', 'd'], ['a.dogfood-delete'], ['d']],
  ['the folders that it empties', ['a/b/c', 'd'], ['a/b/c.dogfood-delete'], ['d']],
  ['before the rest is laid over', ['a/b'], ['a.dogfood-delete', 'a/c'], ['a', 'a/c']],
  ['nothing where nothing is', ['a'], ['a/b.dogfood-delete', 'c/d.dogfood-delete', '.dogfood-delete'], ['a']],
])('a marker deletes %s', (_, base, layer, left) => {
  expect([...applyLayer(treeWith(...base), treeWith(...layer)).keys()]).toEqual(left);
});

test('a marker covers what a folder holds', () => {
  const deleted = ['a', 'a/b/c', 'ab', 'b/a'].filter((path) => layerDeletes(treeWith('a.dogfood-delete'), path));
  expect(deleted).toEqual(['a', 'a/b/c']);
});

test('however a change is split, its two layers make the new tree', () => {
  const path = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
  const file = fc.tuple(path, fc.constantFrom('1', '2')).map(([name, text]) => treeOfTexts({ [name]: text }));
  const tree = fc.array(file, { maxLength: 5 }).map((files) => files.reduce(overlay, EMPTY_TREE));
  const property = fc.property(tree, tree, fc.func(fc.boolean()), (before, after, isFirst) => {
    const paths = Object.values(changesBetween(before, after)).flat();
    const halves = [paths.filter((one) => isFirst(one)), paths.filter((one) => !isFirst(one))];
    const layers = halves.map((half) => layerOf(after, half));
    expect(treeDigest(layers.reduce(applyLayer, before))).toBe(treeDigest(after));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
