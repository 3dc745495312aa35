import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packTar } from '../../../src/tree/tar/pack.js';
import { fileEntry } from '../../../src/tree/tree.js';
import { shellProject } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';
import { meddler } from '../contract/meddler.js';
import { launch, leftNothing, TASK, VERIFY } from '../contract/rig.js';

const DOWNLOAD = /^GET .*archive\?path=%2Fworkspace/;

async function runThrough(meddling, sandbox = {}, flags = []) {
  const { env, requests } = await meddler(meddling);
  const project = shellProject({ sandbox }, TASK);
  const run = launch(project, 'echo 42 >answer', flags, { env });
  const result = await run.ended;
  await leftNothing(run.pid, project);
  return { ...result, started: requests.some((one) => one.includes('/start')) };
}

test.each([
  ['the pids limit', { PidsLimit: undefined }],
  ['the memory limit', { Memory: undefined, MemorySwap: undefined }],
  ['no capabilities', { CapDrop: undefined }],
  ['a read-only root', { ReadonlyRootfs: false }],
  ['no-new-privileges', { SecurityOpt: [] }],
])('an engine that does not apply %s is refused before the subject starts', async (setting, dropped) => {
  const { json, exitCode, started } = await runThrough({
    onCreate: ({ HostConfig }) => Object.assign(HostConfig, dropped),
  });
  expect(json.reasons[0]).toMatchObject({ code: 'isolation_not_applied', message: expect.stringContaining(setting) });
  expect({ exitCode, started }).toEqual({ exitCode: 125, started: false });
});

test('nesting that the engine blocks is found before a run is made', async () => {
  const onCreate = ({ HostConfig }) => {
    HostConfig.SecurityOpt = ['no-new-privileges'];
    delete HostConfig.MaskedPaths;
  };
  const { json, exitCode } = await runThrough({ onCreate }, { nested: true });
  expect(json.error).toMatchObject({ code: 'nesting_blocked', message: expect.stringContaining('bwrap:') });
  expect(exitCode).toBe(125);
});

test.each([
  ['ends early', (archive, response) => response.end(archive.subarray(0, 2048))],
  ['loses its connection', (archive, response) => response.write(archive.subarray(0, 2048), () => response.destroy())],
])('an archive that %s is an error, and no change of the subject', async (_how, cut) => {
  const { json } = await runThrough({ replies: [[DOWNLOAD, cut]] }, { transport: 'copy' }, VERIFY);
  expect(json).toMatchObject({ verdict: 'error', reasons: [{ code: 'bad_archive' }], changes: { deleted: [] } });
});

test('an archive cannot write through a link', async () => {
  const outside = tempFolder();
  const entries = [
    ['workspace/door', { type: 'link', target: outside }],
    ['workspace/door/planted', fileEntry('x')],
  ];
  const hostile = (_real, response) => response.end(Buffer.concat([...packTar(entries, { uid: 0, gid: 0 })]));
  const { json } = await runThrough({ replies: [[DOWNLOAD, hostile]] }, { transport: 'copy' });
  expect(json).toMatchObject({ verdict: 'error', reasons: [{ code: 'bad_archive' }] });
  expect(readdirSync(outside)).toEqual([]);
});

test('a container whose creation was never confirmed is still removed', async () => {
  const cut = (body, response) => response.write(body.subarray(0, 5), () => response.destroy());
  const { json } = await runThrough({ replies: [[/^POST \/containers\/create/, cut]] });
  expect(json).toMatchObject({ verdict: 'error', reasons: [{ code: 'engine_unreachable' }] });
});

function claiming(option, rest = {}) {
  const claim = (body, response) => {
    const info = JSON.parse(body);
    response.end(JSON.stringify({ ...info, ...rest, SecurityOptions: [...info.SecurityOptions, `name=${option}`] }));
  };
  return { replies: [[/^GET \/info/, claim]] };
}

test.each(['selinux', 'rootless'])('an engine that calls itself %s gets copies', async (option) => {
  const { json } = await runThrough(claiming(option, { CgroupVersion: '2' }));
  expect(json).toMatchObject({ isolation: { transport: 'copy' }, changes: { modified: ['answer'] } });
});

test('a rootless engine without cgroups is refused, though it reports the limits as set', async () => {
  const { json, started } = await runThrough(claiming('rootless', { CgroupDriver: 'none' }));
  expect(json.reasons[0].message).toContain('did not apply the pids limit, the memory limit');
  expect(started).toBe(false);
});
