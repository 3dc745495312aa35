import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { moveStart } from '../../../src/environment/subject/command.js';
import { loaderCache } from '../../../src/environment/subject/libraries.js';
import { relocate } from '../../../src/environment/subject/relocate.js';
import { readContent, readText } from '../../../src/tree/content.js';
import { fileEntry, treeOf } from '../../../src/tree/tree.js';
import { tempFolder } from '../../support/temp.js';

const program = (content = '') => fileEntry(content, 0o700);
const link = (target) => ({ type: 'link', target });

/** The least of a program that names a loader. */
function elf(loader) {
  const bytes = Buffer.concat([Buffer.alloc(120), Buffer.from(`${loader}\0`)]);
  bytes.write('\x7fELF\x02\x01', 'latin1');
  for (const [at, value] of [
    [32, 64],
    [56, 1],
    [64, 3],
    [72, 120],
    [96, loader.length + 1],
  ])
    bytes[at] = value;
  return bytes;
}

function image(more = {}) {
  return treeOf(
    Object.entries({
      bin: link('usr/bin'),
      loop: link('/loop'),
      'usr/bin/env': program(),
      'usr/bin/sh': program(),
      'usr/local/bin/node': program(),
      'usr/local/bin/agent': link('/app/cli.js'),
      'app/cli.js': program(),
      'app/settings/small.json': fileEntry(''),
      'tmp/file': fileEntry(''),
      ...more,
    }),
  );
}

function start(command, env = {}, imageEnv = {}) {
  return moveStart({ command, env }, { env: imageEnv, entrypoint: ['agent', 'run'], cmd: [] }, image());
}

test.each([
  ['/app/cli.js', '/.df/app/cli.js'],
  ['--settings=/app/settings/{model}.json', '--settings=/.df/app/settings/{model}.json'],
  ['/app:/nothing:/bin', '/.df/app:/nothing:/.df/bin'],
  ['--cwd=/workspace/src', '--cwd={workspace}/src'],
  ['exec agent /app/settings "$0"', 'exec /.df/usr/local/bin/agent /.df/app/settings "$0"'],
  ...['{prompt}', '/{prompt}', '/', '/tmp/file', '/app/new', '/loop', 'agent', '/workspaces'].map((same) => [
    same,
    same,
  ]),
])('the argument %s becomes %s', (given, moved) => {
  expect(start(['node', given]).start.command).toEqual(['/.df/usr/local/bin/node', moved]);
});

test("an entrypoint is found by the subject's PATH, and a program that is missing is refused with the way out", () => {
  expect(start(undefined).start.command).toEqual(['/.df/usr/local/bin/agent', 'run', '{prompt}']);
  const refusal = { code: 'subject_not_movable', hint: expect.stringContaining('base_arg') };
  expect(() => start(['node'], {}, { PATH: '/bin' })).toThrow(expect.objectContaining(refusal));
});

test("no variable of the subject steers the environment's tools", () => {
  const steering = { PATH: '/bin', LD_LIBRARY_PATH: '/app', PYTHONPATH: '/app', VIRTUAL_ENV: '/app' };
  const moved = start(['sh'], { PATH: '/usr/bin' }, { ...steering, AGENT_HOME: '/app', MODE: 'fast' });
  expect([moved.start.env, moved.imageEnv]).toEqual([{}, { AGENT_HOME: '/.df/app', MODE: 'fast' }]);
});

test.each([
  ['bin/a', '#!/usr/bin/env node\n"/app"', '#!/.df/usr/bin/env /.df/usr/local/bin/node\n"/app"'],
  ['bin/a', '#!/usr/bin/env -S node --flag\n', '#!/.df/usr/bin/env -S /.df/usr/local/bin/node --flag\n'],
  [
    'bin/a',
    '#! /bin/sh\nls /app\nexec node "/app/cli.js" "$@"',
    '#! /.df/bin/sh\nls /app\nexec /.df/usr/local/bin/node "/.df/app/cli.js" "$@"',
  ],
  [
    'bin/a',
    '#!/bin/sh\nexec node "$here"/app >/dev/null',
    '#!/.df/bin/sh\nexec /.df/usr/local/bin/node "$here"/app >/dev/null',
  ],
  ['pyvenv.cfg', 'home = /usr/bin\n', 'home = /.df/usr/bin\n'],
  ['site-packages/__editable___a_finder.py', "MAPPING = {'a': '/app'}", "MAPPING = {'a': '/.df/app'}"],
])('%s with %j is moved', async (path, text, moved) => {
  const { tree } = await relocate(image({ [`opt/${path}`]: program(text) }), {});
  expect(readText(tree, `opt/${path}`)).toBe(moved);
});

test('a program gets a loader that reads only the mount, and a link leads into the mount', async () => {
  const files = {
    'lib/ld-linux.so.2': program('/etc/ld.so.cache\0/etc/ld.so.preload\0'),
    'opt/tool': program(elf('/lib/ld-linux.so.2')),
    'opt/cut-short': program(elf('/lib/ld-linux.so.2').subarray(0, 125)),
    'opt/site-packages/a.py': fileEntry(''),
  };
  const { tree: moved } = await relocate(image(files), { PYTHONPATH: '/app' });
  const loader = [...moved.keys()].find((path) => path.startsWith('ld/'));
  expect(String(readContent(moved.get('opt/tool')).subarray(120))).toBe(`/.df/${loader}`.padEnd(19, '\0'));
  expect(readText(moved, loader)).toBe('/.df/ld.so.cache\0/.df/ld.so.preload\0');
  expect(readText(moved, 'opt/site-packages/dogfood.pth')).toBe('/.df/app\n');
  expect(moved.get('usr/local/bin/agent')).toEqual(link('/.df/app/cli.js'));
  expect(moved.get('opt/cut-short')).toMatchObject({ mode: 0o755, size: 125 });
});

test.runIf(existsSync('/sbin/ldconfig'))("ldconfig reads our cache, in the order of this machine's own", () => {
  const listed = (...args) => {
    const lines = String(execFileSync('/sbin/ldconfig', ['-p', ...args])).matchAll(/^\t(\S+) .* => (.*)$/gm);
    return new Map(Array.from(lines, ([, name, path]) => [name, path]));
  };
  const own = listed();
  const file = join(tempFolder(), 'cache');
  writeFileSync(file, loaderCache(new Map([...own].reverse())));
  expect(own.size).toBeGreaterThan(10);
  expect([...listed('-C', file)]).toEqual([...own]);
});
