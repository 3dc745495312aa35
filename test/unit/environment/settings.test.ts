import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadFixture } from '../../../src/config/fixture.js';
import { grantedEnvironment, requireGrants } from '../../../src/context/grants.js';
import { resolveSettings } from '../../../src/context/settings.js';
import { summarizeChanges } from '../../../src/environment/system/summary.js';
import { chooseWorkdir } from '../../../src/environment/workdir.js';
import { tempFolder } from '../../support/temp.js';

test.each([
  ['', 'either dockerfile or image'],
  ['image = "a"\ndockerfile = "Dockerfile"', 'either dockerfile or image'],
  ['dockerfile = "../Dockerfile"', 'leads outside'],
  ['dockerfile = "link"', 'no build may see'],
  ['image = "a"\nuser = "bob"', 'root'],
  ['image = "a"\n[verify]\nimage = "b"', 'keep one'],
  ...['app', '/', '/a/../etc', '/home', '/.df/usr'].map((path) => [
    `image = "a"\nworkdir = "${path}"`,
    'absolute path',
  ]),
])('[environment] with %j is refused', (table, message) => {
  const folder = tempFolder({ 'fixture.toml': `[environment]\n${table}`, Dockerfile: '', 'hidden/Dockerfile': '' });
  symlinkSync('hidden/Dockerfile', join(folder, 'link'));
  expect(() => loadFixture(folder)).toThrow(message);
});

test("the workdir is the fixture's, or else the image's, or else /workspace", () => {
  const choose = (workdir, asked?, volumes = []) => chooseWorkdir({ workdir, volumes }, asked);
  expect([choose('/a/', '/b'), choose('/a/', undefined, ['/a']), choose('/'), choose('')]).toEqual([
    '/b',
    '/a',
    '/workspace',
    '/workspace',
  ]);
  expect(() => choose('/a', undefined, ['/a/data'])).toThrow('VOLUME /a/data');
});

test('a task that only prefers root has it if it is granted, and is not refused if it is not', () => {
  const environment = { source: { image: 'a' }, root: 'preferred' };
  const settings = (flags) => resolveSettings({ source: tempFolder(), allowEnvironments: true, ...flags });
  requireGrants(settings({ nested: true }), [{ name: 'task', environment }]);
  expect(grantedEnvironment(settings({}), environment)).toMatchObject({ root: false, root_withheld: true });
  expect(grantedEnvironment(settings({ allowRoot: true }), environment)).toEqual({ root: true });
  const both = settings({ allowRoot: true, nested: true });
  expect(() => requireGrants(both, [{ name: 'task', environment }])).toThrow('never goes with --nested');
});

test("root's changes to shells, runners and packages are named, but not caches or the workdir", () => {
  const packages = '/usr/lib/python3/dist-packages';
  const changed = [
    ...['/usr/bin', '/usr/bin/dash', '/root/.bashrc', '/app/.venv/bin/python', '/var/lib/dpkg/info/libacl1:amd64.list'],
    ...[
      `${packages}/_pytest/main.py`,
      `${packages}/six`,
      `${packages}/six/__pycache__`,
      `${packages}/six/__pycache__/a.pyc`,
    ],
  ];
  expect(summarizeChanges({ changed, deleted: ['/usr/local/lib/node_modules/@a/b'] }, '/app')).toEqual({
    changed: 4,
    deleted: 1,
    programs: ['/root/.bashrc', '/usr/bin/dash', `${packages}/_pytest/main.py`],
    packages: ['@a/b', '_pytest', 'libacl1'],
  });
});
