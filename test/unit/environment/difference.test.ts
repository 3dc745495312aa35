import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isWithin } from '../../../src/core/disk/names.js';
import { differenceOf, knownOf, outermost, planReading } from '../../../src/environment/subject/difference.js';
import { parseSurvey } from '../../../src/environment/subject/survey.js';
import { fileEntry, filterTree, overlay, parentOf, treeOf } from '../../../src/tree/tree.js';

const TYPES = { dir: 0x4000, file: 0x8000, link: 0xa000 };
const OVERLAY = 'overlay / overlay rw 0 0\nproc /proc proc rw 0 0\n\n';
const END = 'end of the files\n';

const paths = fc
  .array(fc.constantFrom('a', 'b', 'c d'), { minLength: 1, maxLength: 4 })
  .map((names) => names.join('/'));
const entries = fc.constantFrom(
  { ...fileEntry('1'), mtime: 0 },
  { ...fileEntry('2'), mtime: 0 },
  { ...fileEntry('2', 0o755), mtime: 0 },
  { ...fileEntry('2'), mtime: 7 },
  { type: 'link', target: 'a' },
  { type: 'dir', mode: 0o755 },
);
/** What a layer writes, or with null removes. */
const layers = fc.array(fc.tuple(paths, fc.option(entries)), { maxLength: 12 });

/** As on an overlay, a layer has its own inode for each path that it changes, and for each folder above that. */
function applied(image, layer) {
  let { tree, next } = image;
  const inodes = new Map(image.inodes);
  for (const [path, entry] of layer) {
    tree = filterTree(tree, (one, { type }) => !isWithin(path, one) && (type === 'dir' || !isWithin(one, path)));
    if (entry) tree = overlay(tree, treeOf([[path, entry]]));
    for (let at = path; at !== ''; at = parentOf(at)) inodes.set(at, next++);
  }
  return { tree, inodes, next };
}

function surveyOf({ tree, inodes }, unopened = new Set()) {
  const lines = Array.from(tree, ([path, { type, mode = 0, mtime = 0, digest }]) => {
    const stat = `${inodes.get(path)} 5 ${mtime} 1 ${(TYPES[type] | mode).toString(16)} /${path}\n`;
    // As if the others were too large to be hashed.
    return digest && path.includes('a') ? `${digest}  /${path}\n${stat}` : stat;
  });
  return parseSurvey(`${OVERLAY}1 5 0 1 41ed /\n${lines.join('')}${END}`, unopened);
}

test("a build's difference, laid over its base, gives the build, whichever folders the survey left unopened", () => {
  const isExact = (shared, old, added, isUnopened) => {
    const below = applied({ tree: new Map(), inodes: new Map(), next: 2 }, shared);
    const base = applied(below, old);
    const build = applied({ ...below, next: base.next }, added);
    const stamps = surveyOf(base);
    const before = new Map(Array.from(base.tree, ([path, entry]) => [path, knownOf(entry, stamps.get(path).stamp)]));
    const survey = surveyOf(build, new Set([...base.inodes.values()].filter(isUnopened).map(String)));
    const reading = planReading(before, survey);
    const read = filterTree(build.tree, (path) =>
      reading.requests.some((one) => isWithin(one, path) || isWithin(path, one)),
    );
    const difference = differenceOf(before, survey, reading, read);
    const hidden = outermost(difference);
    const seen = overlay(
      filterTree(base.tree, (path) => !hidden.includes(path)),
      difference.written,
    );
    expect(Object.fromEntries(seen)).toEqual(Object.fromEntries(build.tree));
    const needless = [...difference.written].filter(
      ([path, entry]) => entry.type === 'file' && entry === base.tree.get(path),
    );
    expect(needless).toEqual([]);
    expect([...difference.inventory.keys()].sort()).toEqual([...build.tree.keys()].sort());
  };
  fc.assert(fc.property(layers, layers, layers, fc.func(fc.boolean()), isExact), { seed: 3, numRuns: 500 });
});

test('of a layer that was built again, only the files that differ are read', () => {
  const [one, two] = ['1', '2'].map((text) => ({ ...fileEntry(text), mtime: 0 }));
  const base = applied({ tree: new Map(), inodes: new Map(), next: 2 }, [
    ['a/same', one],
    ['a/edited', one],
  ]);
  const build = applied(base, [
    ['a/same', one],
    ['a/edited', two],
  ]);
  const before = new Map(
    Array.from(base.tree, ([path, entry]) => [path, knownOf(entry, surveyOf(base).get(path).stamp)]),
  );
  expect(planReading(before, surveyOf(build)).requests).toEqual(['a/edited']);
});

test.each([
  ['of a root that is no overlay', `/dev/sda / btrfs rw 0 0\n\n1 5 0 1 41ed /\n${END}`],
  ['that was cut short', `${OVERLAY}1 5 0 1 41ed /\n2 5 0 1 81a4 /a\n`],
  ['with a line break in a name', `${OVERLAY}1 5 0 1 41ed /\n2 5 0 1 81a4 /a\nb\n${END}`],
  ['from an image without stat', `${OVERLAY}${END}`],
])('a survey %s is not used', (_, output) => {
  expect(parseSurvey(output, new Set())).toBeUndefined();
});
