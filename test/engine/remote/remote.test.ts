import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  chownSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { removeTree } from '../../../src/tree/remove.js';
import { REPO, readIn, runScript, shellProject } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';
import {
  expectSealed,
  FLAVOUR,
  isRunning,
  launch,
  leftNothing,
  outcomeOf,
  type PrivateEngine,
  privateEngine,
  TASK,
  VERIFY,
} from '../contract/rig.js';
import { makeCertificates } from './certificates.js';

/** Reserved for examples, and here given to the loopback of the engine's own network namespace. */
const ADDRESS = '192.0.2.1';
const WORK = 'cat README; echo 42 >answer; rm README; ln -s answer link; echo kept >/state/note';

const root = mkdtempSync(join(tmpdir(), 'dogfood-test-'));
/** The engine sees an empty folder here. */
const hidden = join(root, 'hidden');
const certificates = join(root, 'trusted');
let engine: PrivateEngine;
let local: Awaited<ReturnType<typeof outcomeOf>>;

beforeAll(async () => {
  mkdirSync(hidden);
  await Promise.all(['trusted', 'other'].map((name) => makeCertificates(root, name, ADDRESS)));
  const files = [
    ['cacert', 'ca.pem'],
    ['cert', 'server.pem'],
    ['key', 'server.key'],
  ];
  const tls = [
    '--host=tcp://0.0.0.0:2376',
    '--tlsverify',
    ...files.map(([flag, file]) => `--tls${flag}=${certificates}/${file}`),
  ];
  engine = await privateEngine(['--hide', hidden, ...(FLAVOUR === 'podman' ? [] : ['--', ...tls])]);
  await execa('env', [...engine.inside, 'ip', 'address', 'add', ADDRESS, 'dev', 'lo']);
  await execa(join(REPO, 'docker/dev/sshd.sh'), [engine.dir]);
});

afterAll(async () => {
  await engine?.remove();
  await removeTree(root);
});

const bySsh = (url = `ssh://root@${ADDRESS}`) => ({
  DOCKER_HOST: url,
  PATH: `${engine.dir}/ssh/bin:${process.env.PATH}`,
});
const byTls = (folder = certificates) => ({
  DOCKER_HOST: `tcp://${ADDRESS}:2376`,
  DOCKER_TLS_VERIFY: '1',
  DOCKER_CERT_PATH: folder,
});
const afar = (env) => ({ env, wrapper: engine.inside });

async function byContext(settings) {
  const env = { ...bySsh(), DOCKER_HOST: undefined, DOCKER_CONTEXT: undefined, DOCKER_CONFIG: tempFolder() };
  await execa('docker', ['context', 'create', 'far', '--docker', settings], { env });
  await execa('docker', ['context', 'use', 'far'], { env });
  return env;
}

async function finished(project, flags, options) {
  const run = launch(project, WORK, [...VERIFY, ...flags], options);
  const { json, stderr } = await run.ended;
  expect(json.verdict, stderr).toBe('passed');
  await leftNothing(run.pid, project, engine.env);
  return json;
}

async function expectSameAsLocal(options) {
  local ??= await outcomeOf(await finished(shellProject({}, TASK), [], { env: engine.env }));
  const project = shellProject({}, TASK);
  const record = await finished(project, ['--runs-dir', join(hidden, randomUUID())], options);
  expect(record.isolation.transport).toBe('copy');
  expect(await outcomeOf(record)).toEqual(local);
  await expectSealed(project, record.dir);
}

describe('an engine that cannot see the run folder', () => {
  test('gets copies, with the same outcome', () => expectSameAsLocal({ env: engine.env }));

  test('is not trusted when it has an empty folder of the same name', async () => {
    const place = join(hidden, 'both');
    mkdirSync(place);
    chownSync(place, 10001, 10001);
    copyFileSync(import.meta.filename, join(place, 'here'));
    const pid = readFileSync(join(engine.dir, 'engine.pid'), 'utf8').trim();
    mkdirSync(`/proc/${pid}/root${place}`);
    const { json } = await runScript(shellProject(), 'mv here there', ['--workspace', place], { env: engine.env });
    expect(json).toMatchObject({ isolation: { transport: 'copy' }, changes: { added: ['there'], deleted: ['here'] } });
    expect(readdirSync(place)).toEqual(['there']);
  });

  test('gets copies also when it sees the workspace alone, and for the probe and the relay', {
    tags: 'slow',
  }, async () => {
    const project = shellProject({ sandbox: { nested: true, allow_hosts: ['example.invalid'] } });
    chownSync(join(project, 'task'), 10001, 10001);
    const flags = ['--workspace', 'task', '--runs-dir', join(hidden, randomUUID())];
    const { json, stderr } = await runScript(project, 'touch new', flags, { env: engine.env });
    expect(json, stderr).toMatchObject({
      verdict: 'unverified',
      isolation: { transport: 'copy' },
      changes: { added: ['new'] },
    });
  });

  test('is an error with transport = "bind"', async () => {
    const project = shellProject({ sandbox: { transport: 'bind' } });
    const { json } = await runScript(project, 'true', ['--runs-dir', join(hidden, randomUUID())], { env: engine.env });
    expect(json).toMatchObject({ verdict: 'error', rounds: [] });
    expect(json.reasons[0]).toMatchObject({ code: 'folder_not_visible', hint: expect.stringContaining('copy') });
  });
});

const ways = [['ssh', () => bySsh(), () => `host=ssh://root@${ADDRESS}:22`]];
if (FLAVOUR !== 'podman') {
  const files = `ca=${certificates}/ca.pem,cert=${certificates}/cert.pem,key=${certificates}/key.pem`;
  ways.push(['TLS', (project) => byTls(relative(project, certificates)), () => `host=tcp://${ADDRESS}:2376,${files}`]);
}

describe.each(ways)('over %s', (_name, direct, settings) => {
  test('a run through a context has the same outcome', async () =>
    expectSameAsLocal(afar(await byContext(settings()))));

  test('a shell gets the end of its input', async () => {
    const project = shellProject();
    const options = { ...afar(direct(project)), input: 'wc -c; exit 7\nfive\n' };
    const { stderr, exitCode } = await launch(project, undefined, ['--shell'], options).ended;
    expect({ stderr, exitCode }).toMatchObject({ stderr: expect.stringMatching(/^5$/m), exitCode: 7 });
  });

  test.each(['SIGINT', 'SIGKILL'])(
    '%s to the process group leaves nothing on the engine',
    { tags: 'slow' },
    async (signal) => {
      const [marker, project] = [randomUUID(), shellProject()];
      const script = `touch new; sh -c 'echo ready$((1 + 1)); sleep 600; :' ${marker}`;
      const run = launch(project, script, [], { ...afar(direct(project)), detached: true });
      await run.said('ready2');
      process.kill(-run.pid, signal);
      const { json } = await run.ended;
      if (signal === 'SIGINT') expect(json).toMatchObject({ verdict: 'incomplete', changes: { added: ['new'] } });
      await leftNothing(run.pid, project, engine.env);
      expect(isRunning(marker)).toBe(false);
    },
  );
});

test('a run over ssh logs in a few times, and not for each connection', async () => {
  const logins = () => readIn(engine.dir, 'ssh/log').split('Accepted publickey').length;
  const before = logins();
  await finished(shellProject({}, TASK), [], afar(bySsh()));
  expect(logins() - before).toBeGreaterThan(0);
  expect(logins() - before).toBeLessThanOrEqual(3);
});

test.each([
  ['forwards a port', 'LocalForward 127.0.0.1:18080 127.0.0.1:80\nExitOnForwardFailure yes\nRemoteCommand tmux'],
  ['shares logins, which do not persist', `ControlMaster auto\nControlPath ${root}/%C`],
])("a run over ssh works where the user's config %s", { tags: 'slow' }, async (_what, settings) => {
  const config = `Host box\nHostName ${ADDRESS}\nUser root\n${settings}\n${readIn(engine.dir, 'ssh/ssh_config')}`;
  const bin = tempFolder({ config, ssh: '#!/bin/sh\nexec /usr/bin/ssh -F "$(dirname "$0")/config" "$@"' });
  chmodSync(join(bin, 'ssh'), 0o755);
  await finished(shellProject({}, TASK), [], afar({ DOCKER_HOST: 'ssh://box', PATH: `${bin}:${process.env.PATH}` }));
});

const mistakes = [['a user whom ssh refuses', () => bySsh(`ssh://nobody@${ADDRESS}`), /Permission denied/, /ssh/]];
if (FLAVOUR !== 'podman') {
  mistakes.push(
    ['another authority', () => byTls(join(root, 'other')), /certificate/, /ca\.pem/],
    ['no certificates', () => byTls(hidden), /certificate/, /ca\.pem/],
    [
      'a name that the certificate lacks',
      () => ({ ...byTls(), DOCKER_HOST: 'tcp://127.0.0.1:2376' }),
      /not in the cert/,
      /ca\.pem/,
    ],
    ['TLS left off', () => ({ DOCKER_HOST: `tcp://${ADDRESS}:2376` }), /HTTPS|cut|ECONNRESET/, /DOCKER_/],
  );
}

test.each(mistakes)('%s is a clear error', async (_what, env, message, hint) => {
  const { json, exitCode } = await launch(shellProject(), 'true', [], afar(env())).ended;
  expect(json.error).toMatchObject({ message: expect.stringMatching(message), hint: expect.stringMatching(hint) });
  expect(exitCode).toBe(125);
});

/** Shows a command a range of subordinate ids, without adding it to the host's files. */
function withSubordinateIds() {
  const ranges = join(tempFolder({ ranges: 'nobody:700000:65536\nnogroup:700000:65536\n' }), 'ranges');
  const script = 'mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && exec "$@"';
  return ['unshare', '--mount', 'sh', '-c', script, ranges];
}

// The other flavours have no such setting.
if (FLAVOUR === 'debian') {
  test('an engine that maps user ids, as a rootless one does, gets copies', { tags: 'slow' }, async () => {
    const options = ['--group', '0', '--', '--userns-remap=nobody:nogroup'];
    const mapping = await privateEngine(options, { wrapper: withSubordinateIds() });
    onTestFinished(mapping.remove);
    const project = shellProject({}, TASK);
    const { json, stderr } = await runScript(project, 'echo 42 >answer; cat /proc/self/uid_map', VERIFY, {
      env: mapping.env,
    });
    expect(json, stderr).toMatchObject({ verdict: 'passed', isolation: { transport: 'copy' } });
    expect(readIn(json.dir, 'out/stdout.log')).toMatch(/0 +700000 +65536/);
    expect(statSync(join(json.dir, 'workspace/answer')).uid).toBe(10001);
    await expectSealed(project, json.dir);
  });
}
