import { chmodSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { removeTree } from '../../src/tree/remove.js';

/** Writes files by relative path. A text that starts with `#!` becomes executable. */
export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
    if (String(content).startsWith('#!')) chmodSync(join(root, path), 0o755);
  }
  return root;
}

/** A folder with these files, removed when the test ends. Pass the context's hook in a concurrent test. */
export function tempFolder(files = {}, finished = onTestFinished) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'dogfood-test-')));
  finished(() => removeTree(root));
  return writeFiles(root, files);
}
