import fc from 'fast-check';
import { fileEntry, filterTree, identityOf, treeOf } from '../../../src/tree/tree.js';

const names = fc.constantFrom('a', 'b', 'a, b:c é', 'new\nline', 'back\\slash"', '\udcff', '-x', '\x1b[2J');
const paths = fc.array(names, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/'));
const texts = fc.array(fc.constantFrom('one\n', 'two\r\n', '\n', 'end', '-- x\n', '\\ y\n', 'é'), { maxLength: 14 });
const contents = fc.oneof(
  texts.map((lines) => Buffer.from(lines.join(''))),
  fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes)),
);

/** Trees with odd names, links that point anywhere, and the given modes. */
export function trees(fileModes, folderModes) {
  const entries = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(contents, fc.constantFrom(...fileModes)).map((file) => fileEntry(...file)) },
    fc.record({ type: fc.constant('link'), target: fc.constantFrom('a', '../outside', '/nowhere', '\udcfe') }),
    fc.record({ type: fc.constant('dir'), mode: fc.constantFrom(...folderModes) }),
  );
  return fc.array(fc.tuple(paths, entries), { maxLength: 10 }).map((all) => filterTree(treeOf(all), () => true));
}

export function identities(tree) {
  return Object.fromEntries([...tree].map(([path, entry]) => [path, identityOf(entry)]));
}
