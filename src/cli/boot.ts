#!/usr/bin/env node
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

// Loads the command's chunks with V8's code cache, which Node 20 cannot do by itself. As with Python's __pycache__,
// the cache lies beside the code if we may write there. The build replaces the folder, so it cannot be stale.

const CHUNKS = join(__dirname, 'cli');
const loaded = new Map<string, { exports: unknown }>();
const uncached = new Map<string, Script>();

function readCache(file: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch {
    return undefined;
  }
}

function load(name: string): unknown {
  if (!name.startsWith('./')) return require(name);
  const known = loaded.get(name);
  if (known) return known.exports;
  const filename = join(CHUNKS, name);
  const cacheFile = `${filename}.${process.version}.cache`;
  const cachedData = readCache(cacheFile);
  const source = `(function (module, exports, require, __dirname) {${readFileSync(filename, 'utf8')}\n})`;
  const script = new Script(source, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) uncached.set(cacheFile, script);
  const module = { exports: {} };
  loaded.set(name, module);
  script.runInThisContext()(module, module.exports, load, CHUNKS);
  return module.exports;
}

// By the exit, the functions that were called have been compiled too.
process.on('exit', () => {
  try {
    for (const [file, script] of uncached) {
      writeFileSync(`${file}.${process.pid}`, script.createCachedData());
      renameSync(`${file}.${process.pid}`, file);
    }
  } catch {
    // Without a cache we only start a little later.
  }
});

load('./main.cjs');
