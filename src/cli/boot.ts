#!/usr/bin/env node
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

// Loads the command with V8's code cache, which Node 20 cannot do by itself. As with Python's __pycache__,
// the cache lies beside the code if we may write there. The build replaces the folder, so it cannot be stale.

const filename = join(__dirname, 'cli/main.cjs');
/** A cache holds the functions that were called, so each command has its own. */
const [command = 'main'] = /^[a-z]+$/.exec(process.argv[2] ?? '') ?? [];
const cacheFile = `${filename}.${command}.${process.version}.cache`;

function readCache(): Buffer | undefined {
  try {
    return readFileSync(cacheFile);
  } catch {
    return undefined;
  }
}

function writeCache(exitCode: number): void {
  // After an error, too little may have been called.
  if (exitCode > 1) return;
  try {
    writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData());
    renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  } catch {
    // Without a cache we only start a little later.
  }
}

const cachedData = readCache();
const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
if (!cachedData || script.cachedDataRejected) process.on('exit', writeCache);
script.runInThisContext()(createRequire(filename), dirname(filename));
