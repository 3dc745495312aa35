import { readFileSync } from 'node:fs';
import { packageFile } from '../../core/disk/files.js';
import { nameToBytes } from '../../core/disk/names.js';
import { shellQuote } from '../../core/text/format.js';
import type { TestSettings } from '../../record/run/tests.js';
import { type Entry, fileEntry, type Tree, treeOf } from '../../tree/tree.js';
import { keepingPythonHooks } from './python-path.js';
import { SUPPORTED_RUNNERS } from './supported.js';
import { ENTRY_SCRIPT } from './types.js';

const SHARED = [
  'start.sh',
  'python/sitecustomize.py',
  'python/dogfood_events.py',
  'node/events.cjs',
  'node/preload.cjs',
];
const HOOKS = [...SHARED, ...SUPPORTED_RUNNERS.flatMap((runner) => runner.hooks)];
const SHIMMED = SUPPORTED_RUNNERS.flatMap((runner) => runner.shims);

let hooks: Tree | undefined;

/** The hooks that make each runner report its tests: see docker/container/hooks. */
export function hookFiles(): Tree {
  if (hooks) return hooks;
  const folder = packageFile('docker/container/hooks');
  const shim = fileEntry(readFileSync(`${folder}/shim.sh`), 0o755);
  hooks = treeOf([
    ...HOOKS.map((path): [string, Entry] => [path, fileEntry(readFileSync(`${folder}/${path}`))]),
    ...SHIMMED.map((name): [string, Entry] => [`shims/${name}/${name}`, shim]),
  ]);
  return hooks;
}

export function hooksFor({ command, report }: TestSettings, newModules: string[]): Tree {
  const script = [
    ...(report ? ['export DOGFOOD_REPORT=1'] : []),
    '. "$1/start.sh"',
    `exec sh -c ${shellQuote(keepingPythonHooks(command))} </dev/null`,
  ];
  return new Map([
    ...hookFiles(),
    [ENTRY_SCRIPT, fileEntry(script.join('\n'))],
    ['new-modules', fileEntry(nameToBytes(newModules.join('\0')))],
  ]);
}
