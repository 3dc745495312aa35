import { describe, expect, test } from 'vitest';
import { dogfood, readIn, runScript, shellProject } from '../../support/cli.js';
import { TRANSPORTS } from './rig.js';

const LOOK_AROUND = `
say() { echo "$1=$2"; }
say named "$(id -un >/dev/null && echo yes)"
say uid "$(id -u)"
sed -n 's/^\\(Cap...\\|NoNewPrivs\\|Seccomp\\):\\s*/\\1=/p' /proc/self/status
say interfaces "$(sed -n 's/^ *\\(.*\\):.*/\\1/p' /proc/net/dev | xargs)"
say routes "$(tail -n +2 /proc/net/route | wc -l)"
say localhost "$(python3 -c 'import socket; print(socket.gethostbyname("localhost"))')"
cd /sys/fs/cgroup
say pids "$(cat pids.max pids/pids.max 2>/dev/null)"
say memory "$(cat memory.max memory/memory.limit_in_bytes 2>/dev/null)"
say cpu "$(cat cpu.max cpu/cpu.cfs_quota_us 2>/dev/null | cut -d' ' -f1)"
cd /workspace
say writable "$(find / \\( -path /proc -o -path /sys -o -path /dev -o -path /usr \\) -prune -o ! -type l -writable -prune -print 2>/dev/null | sort | xargs)"
say sockets "$(find /run /var /tmp -type s 2>/dev/null)"
say userns "$(unshare --user true 2>/dev/null && unshare --user --map-root-user --mount --pid --fork --mount-proc true 2>/dev/null && echo allowed)"
say host_variable "$HOST_ONLY"
say stdin "$(cat)"
say config "$(cat /config/config.toml)"
printf '#!/bin/sh\\necho yes' >/tmp/script && chmod +x /tmp/script
say tmp_runs "$(/tmp/script)"
`;

const NO_CAPABILITIES = Object.fromEntries(
  ['Inh', 'Prm', 'Eff', 'Bnd', 'Amb'].map((set) => [`Cap${set}`, '0'.repeat(16)]),
);

async function lookAround(sandbox, extra = '') {
  const project = shellProject(
    { subject: { config: 'agent.toml' }, sandbox: { pids: 99, memory: '256m', cpus: 1.5, ...sandbox } },
    { 'agent.toml': 'given' },
  );
  const { json, stderr } = await runScript(project, LOOK_AROUND + extra, [], { env: { HOST_ONLY: 'private' } });
  expect(json.verdict, stderr).toBe('unverified');
  const lines = readIn(json.dir, 'out/stdout.log').trimEnd().split('\n');
  return { record: json, seen: Object.fromEntries(lines.map((line) => line.split('='))) };
}

describe.each(TRANSPORTS)('with the %s transport', (transport) => {
  test('the subject finds itself confined, as the record says', async () => {
    const { record, seen } = await lookAround({ transport });
    expect(seen).toEqual({
      named: 'yes',
      uid: String(process.getuid() || 10001),
      ...NO_CAPABILITIES,
      NoNewPrivs: '1',
      Seccomp: '2',
      interfaces: 'lo',
      routes: '0',
      localhost: '127.0.0.1',
      pids: '99',
      memory: String(256 * 2 ** 20),
      cpu: '150000',
      writable: '/home/dogfood /state /tmp /workspace',
      sockets: '',
      userns: '',
      host_variable: '',
      stdin: '',
      config: 'given',
      tmp_runs: 'yes',
    });
    expect(record.isolation).toMatchObject({ transport, seccomp: 'default', proc_masked: true, pids: 99, cpus: 1.5 });
    const writable = record.isolation.mounts.filter((mount) => mount.writable).map((mount) => mount.target);
    expect(writable.join(' ')).toBe(seen.writable);
  });

  test('a shell reads its input to the end, and passes on its exit code', async () => {
    const project = shellProject({ sandbox: { transport } });
    const input = 'cat README; echo oops >&2; wc -c; exit 7\nfive\n';
    const { stdout, stderr, exitCode } = await dogfood(project, ['run', '--fixture', 'task', '--shell'], { input });
    expect(stdout).toMatch(/^a task\n5\n/);
    expect(stderr).toContain('oops');
    expect(exitCode).toBe(7);
  });
});

test('a nested subject runs Bubblewrap, still with no capabilities and under seccomp', async () => {
  const nest = 'say bwrap "$(bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev echo ran)"';
  const { record, seen } = await lookAround({ nested: true }, nest);
  expect(seen).toMatchObject({ ...NO_CAPABILITIES, NoNewPrivs: '1', Seccomp: '2', interfaces: 'lo', bwrap: 'ran' });
  expect(seen.writable).toBe('/home/dogfood /state /tmp /workspace');
  expect(record.isolation).toMatchObject({ nested: true, seccomp: 'custom', proc_masked: false });
});

test('a nested subject gets ordinary sockets, and none for AF_ALG or AF_VSOCK', async () => {
  const open = 'import socket, sys\ntry: socket.socket(*map(int, sys.argv[1:]))\nexcept OSError as e: print(e.errno)';
  const kinds = { unix: '1 1', inet: '2 1', netlink: '16 3', alg: '38 5', vsock: '40 1' };
  const script = Object.entries(kinds).map(([name, args]) => `say ${name} "$(python3 -c '${open}' ${args})"`);
  const { seen } = await lookAround({ nested: true }, script.join('\n'));
  const EPERM = '1';
  expect(seen).toMatchObject({ unix: '', inet: '', netlink: '', alg: EPERM, vsock: EPERM });
});

test('a bridge network is there only when asked for', async () => {
  const { record, seen } = await lookAround({ network: 'bridge' });
  expect(seen).toMatchObject({ ...NO_CAPABILITIES, interfaces: 'lo eth0', localhost: '127.0.0.1' });
  expect(record.isolation.network).not.toBe('none');
});

test('a missing program is the subject failing, not the engine', async () => {
  const { json } = await runScript(shellProject({ subject: { command: ['no-such-program'] } }), 'unused');
  expect(json).toMatchObject({ verdict: 'failed', rounds: [{ stop: 'exited' }] });
});
