import { expect, onTestFinished, test, vi } from 'vitest';
import { Scope } from '../../../src/core/async/scope.js';
import { currentOwner } from '../../../src/core/host/owner.js';
import { MIB } from '../../../src/core/text/units.js';
import { createSandbox } from '../../../src/sandbox/create.js';
import { startServices } from '../../../src/sandbox/services/group.js';
import { supervise } from '../../../src/sandbox/supervise.js';
import { TUNNEL_ADDRESS } from '../../../src/sandbox/types.js';
import { tempFolder } from '../../support/temp.js';
import type { OpenBackend } from './sandbox-contract.js';

const NOBODY = { uid: 65534, gid: 65534 };
const LIMITS = { pids: 128, memory: 256 * MIB, timeout_ms: 120_000 };
const SLOW = { tags: 'slow' };

/** Answers with its name, how many requests it has had, and who asked. */
function server(name, port, host = '0.0.0.0') {
  const answer = `(q, s) => s.end('${name} ' + ++n + ' ' + q.socket.remoteAddress + '\\n')`;
  return `{ let n = 0; http.createServer(${answer}).listen(${port}, '${host}') }`;
}

function service(name, script, rest = {}) {
  const argv = ['node', '-e', script];
  return { name, image: 'base', image_id: '', argv, workdir: '/', user: NOBODY, start_timeout_ms: 60_000, ...rest };
}

async function finish(child) {
  const output = { stdout: '', stderr: '' };
  const onOutput = (name, chunk) => {
    output[name] += chunk;
  };
  return { ...(await supervise(child, { limits: LIMITS, onOutput })), ...output };
}

async function openServices(openBackend, services, root = false) {
  const [outer, scope] = [new Scope(), new Scope()];
  onTestFinished(() => scope.close().finally(() => outer.close()));
  const { backend, image } = await openBackend(outer, { root });
  const session = await backend.openSession(scope, tempFolder());
  const [logs, records, warnings] = [{}, {}, []];
  const logOf = (name) => ({
    write(chunk) {
      logs[name] = (logs[name] ?? '') + chunk;
    },
    close: async () => logs[name] ?? '',
  });
  const group = await startServices(scope, session, {
    ...{ services, logOf, limits: LIMITS },
    imageOf: async () => image,
    onRecord: (record) => Object.assign(records, { [record.name]: record }),
    onWarning: (note) => warnings.push(note),
  });
  async function start(script, spec = {}) {
    const usual = { role: 'subject', image, argv: ['sh', '-c', script], limits: LIMITS };
    const sandbox = await createSandbox(session, { ...usual, services: { open: async () => group }, ...spec });
    await sandbox.send();
    return { sandbox, child: await sandbox.start() };
  }
  async function run(script, spec) {
    const { sandbox, child } = await start(script, spec);
    return { sandbox, ...(await finish(child)) };
  }
  const inService = async (name, script) => finish(await group.get(name).exec({ argv: ['sh', '-c', script] }));
  const resources = async () => (await backend.listResources()).filter(({ owner }) => owner === currentOwner());
  return { session, scope, logs, records, warnings, start, run, inService, resources };
}

/** What a back end must do for services. */
export function servicesContract(openBackend: OpenBackend) {
  test('a service is reached by name, outlasts a sandbox, and keeps away from the gateway', SLOW, async () => {
    const web = service('my_web', `console.log('up'); ${server('web', 80)} ${server('admin', 81, '127.0.0.1')}`);
    const { run, inService, session, scope, logs, records, resources } = await openServices(openBackend, [web]);
    const accept = (connection) => connection.once('data', () => connection.end('HTTP/1.0 200 OK\r\n\r\ngateway\n'));
    const tunnel = await session.openTunnel(scope, { accept, fail: (error) => expect.unreachable(error) });

    const script = `curl -sS my_web; curl -sS ${TUNNEL_ADDRESS}; curl -s my_web:81`;
    const first = await run(script, { egress: { kind: 'gateway', tunnel } });
    expect(first).toMatchObject({ stdout: 'web 1 127.77.0.1\ngateway\n', exitCode: 7 });
    const ways = await inService('my_web', 'for host in 127.0.0.1 main; do curl -s $host:28417; echo $?; done');
    expect(ways.stdout).toBe('7\n7\n');
    await first.sandbox.discard();

    expect((await run('curl -sS my_web')).stdout).toBe('web 2 127.77.0.1\n');
    expect(logs.my_web).toBe('up\n');
    const confined = { user: '65534:65534', cap_add: [], no_new_privileges: true, network: 'none' };
    expect(records.my_web.isolation).toMatchObject(confined);
    await scope.close();
    await vi.waitFor(async () => expect(await resources()).toEqual([]), { timeout: 30_000 });
  });

  test('services wait for each other, share a port number, keep to their networks, and call back', SLOW, async () => {
    const asksDb = `fetch('http://store:5432').then((r) => r.text()).then((said) => { console.log(said); ${server('b', 8000)} })`;
    const { run, start, inService, logs } = await openServices(openBackend, [
      service('db', `setTimeout(() => ${server('db', 5432)}, 1000)`, { aliases: ['store'], apart_from: ['main'] }),
      service('a', server('a', 8000)),
      service('b', asksDb, { after: ['db'], ports: [8000] }),
      // It declares no port, and so finds that of the other two taken.
      service('c', server('c', 8000), { after: ['a'] }),
    ]);
    expect(logs.b).toBe('db 1 127.77.0.4\n\n');
    const { stdout } = await run('for host in a:8000 b:8000 c:8000 db:5432; do curl -s $host || echo $?; done');
    expect(stdout).toBe('a 1 127.77.0.1\nb 1 127.77.0.1\nc 1 127.77.0.1\n7\n');

    await start('', { argv: ['node', '-e', server('main', 3000)] });
    const asked = await inService('a', 'curl -sS --retry 30 --retry-delay 1 --retry-connrefused main:3000');
    expect(asked.stdout).toBe('main 1 127.77.0.3\n');
  });

  test('a command that was seen to open a port gets it at its first try', SLOW, async () => {
    const twins = ['a', 'b'].map((name, at) => service(name, server('web', 8000), { after: ['a'].slice(0, at) }));
    const { run, logs } = await openServices(openBackend, twins);
    expect((await run('curl -sS a:8000 b:8000')).stdout).toBe('web 1 127.77.0.1\n'.repeat(2));
    expect(logs.b).toBeUndefined();
  });

  test('only those that share a loopback reach what listens on it', SLOW, async () => {
    const { run, inService, warnings } = await openServices(openBackend, [
      service('near', server('near', 7700, '127.0.0.1'), { shares_loopback: ['main'] }),
      service('far', server('far', 7701, '127.0.0.1')),
    ]);
    const { stdout } = await run('for at in 127.0.0.1:7700 127.0.0.1:7701 far:7701; do curl -s $at || echo $?; done');
    expect(stdout).toBe('near 1 127.0.0.1\n7\n7\n');
    expect(await inService('far', 'curl -s 127.0.0.1:7700 || curl -s near:7700')).toMatchObject({ exitCode: 7 });
    expect(warnings).toMatchObject([{ code: 'service_unreachable', message: expect.stringContaining('service far') }]);
  });

  test("a service's connections arrive whole: large, half-closed, many at once, after resets", SLOW, async () => {
    const echo = 'net.createServer({ allowHalfOpen: true }, (c) => c.on("error", () => {}).pipe(c)).listen(7)';
    const { run } = await openServices(openBackend, [service('echo', echo)]);
    const client = `
      const ask = async (size) => {
        const sent = require('crypto').randomBytes(size);
        const got = await require('stream/consumers').buffer(net.connect(7, 'echo').end(sent));
        return got.equals(sent);
      };
      (async () => {
        for (let left = 50; left > 0; left--) await new Promise((done) => {
          const dropped = net.connect(7, 'echo', () => dropped.write('x'));
          dropped.once('data', () => dropped.write('y', () => done(dropped.resetAndDestroy())));
        });
        const all = await Promise.all([8e6, 0, ...Array(200).fill(5e4)].map(ask));
        console.log(all.filter(Boolean).length);
      })()`;
    expect(await run('', { argv: ['node', '-e', client] })).toMatchObject({ stdout: '202\n', stderr: '' });
  });

  test('a root sandbox reaches a service, and a root service has only the usual capabilities', SLOW, async () => {
    const script = `fs.writeFileSync('/etc/mine', ''); ${server('web', 80)}`;
    const asRoot = service('web', script, { user: { uid: 0, gid: 0 } });
    const { run, inService } = await openServices(openBackend, [asRoot], true);
    expect((await run('curl -sS web', { profile: 'root' })).stdout).toBe('web 1 127.77.0.1\n');
    expect((await inService('web', 'grep CapBnd /proc/self/status')).stdout).toMatch(/\t0+fb\n/);
  });

  test('a service that exits or stays unready fails the start, with its own words', SLOW, async () => {
    const dies = service('db', 'console.error("no password"); process.exit(3)');
    await expect(openServices(openBackend, [dies])).rejects.toMatchObject({
      code: 'service_failed',
      message: 'the service db exited with 3. Its log ends:\nno password',
    });
    const ready = { argv: ['sh', '-c', 'echo loading; exit 1'], timeout_ms: 30_000 };
    const unready = service('db', server('db', 80), { ready, start_timeout_ms: 1000 });
    await expect(openServices(openBackend, [unready])).rejects.toMatchObject({
      message: 'the service db was not ready after 1s: its check exited with 1 (loading)',
    });
    const hidden = service('db', server('db', 80, '127.0.0.1'), { needs_port: true, start_timeout_ms: 8000 });
    await expect(openServices(openBackend, [hidden])).rejects.toThrow('listens only on its own loopback (port 80)');
  });

  test('a service is started again if it asks for that, and one that ends later is only noted', SLOW, async () => {
    const second = `if (!fs.existsSync('/tmp/tried')) { fs.writeFileSync('/tmp/tried', ''); process.exit(1) }`;
    const quits = 'http.createServer((q, s) => s.end("bye", () => process.exit(0))).listen(80)';
    const { run, records, warnings } = await openServices(openBackend, [
      service('job', 'setTimeout(() => {}, 300)', { once: true }),
      service('web', `${second}; ${quits}`, { after: ['job'], restart: 'on-failure', ports: [80] }),
    ]);
    expect((await run('curl -sS web')).stdout).toBe('bye');
    await vi.waitFor(() => expect(warnings).toMatchObject([{ code: 'service_ended' }]), { timeout: 30_000 });
    expect([records.job.exit_code, records.web.exit_code]).toEqual([0, 0]);
  });
}
