import { execa } from 'execa';
import { expect, test } from 'vitest';
import { BASE_IMAGE, dogfood, dogfoodJson, readIn, runScript, shellProject } from '../../support/cli.js';
import { codes, fixtureFiles, GRANT } from './rig.js';

const IMAGE = `FROM ${BASE_IMAGE}\nWORKDIR /app\nRUN touch /etc/old\n`;
const ROOT = ['--fixture', 'root', ...GRANT, '--allow-root'];
const NETWORK = ['--verify-network', 'bridge'];

function rootProject(command, settings = {}, files = {}) {
  return shellProject(
    {},
    fixtureFiles('root', IMAGE, { environment: { user: 'root' }, verify: { command }, ...settings }, files),
  );
}

test('root has seven capabilities and nothing else, and what it changed is kept without its key', async () => {
  const project = rootProject('test "$(stat -c %U /srv/data mine)" = "$(printf "bob\\nbob")" && test ! -e /etc/old');
  const script = `grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status; ls /sys/class/net
    useradd bob && echo "$KEY" >/srv/data && ln -s "$KEY" "/srv/$KEY" && touch mine && chown bob /srv/data mine
    git init -q --bare /srv/repo && echo "$KEY" | git -C /srv/repo hash-object -w --stdin >/dev/null
    rm /etc/old; echo >/usr/local/bin/pytest; echo >/var/lib/dpkg/info/made-up.list`;
  const KEY = 'made-up-key-0123456789';
  const { json } = await runScript(project, script, [...ROOT, '--provider-env', 'KEY'], { env: { KEY } });
  expect(json).toMatchObject({ verdict: 'passed', isolation: { user: '0:0', read_only_root: false, pids: 512 } });
  expect(readIn(json.dir, 'out/stdout.log')).toBe('CapBnd:\t00000000000000fb\nNoNewPrivs:\t1\nSeccomp:\t2\nlo\n');
  expect(json.environment.system_changes).toMatchObject({
    programs: ['/usr/local/bin/pytest'],
    packages: ['made-up'],
    deleted: 1,
  });
  expect(codes(json.warnings)).toEqual(expect.arrayContaining(['weaker_root', 'programs_changed', 'packages_changed']));
  expect(json.credentials_found).toContainEqual({ name: 'KEY', path: 'system/srv/data', scrubbed: true });
  expect((await execa('tar', ['-tf', `${json.dir}/system/round-1.tar`])).stdout).not.toMatch(/objects\/\w\w\/\w/);
  expect((await execa('grep', ['-r', KEY, project], { reject: false })).exitCode).toBe(1);

  expect((await dogfood(project, ['verify', json.id])).exitCode).toBe(2);
  const { json: again } = await dogfoodJson(project, ['verify', json.id, '--allow-root']);
  expect(again).toMatchObject({ verdict: 'passed', agrees: true });
});

test('the tests find a service running and an ACL set, and the next round has neither their files nor their network', {
  tags: 'slow',
}, async () => {
  const acl =
    'bytes.fromhex("02000000 01000600ffffffff 02000400e8030000 04000400ffffffff 10000400ffffffff 20000000ffffffff")';
  const prompts = [
    `touch /srv/page; python3 -c 'import os; os.setxattr("/srv/page", "system.posix_acl_access", ${acl})'`,
    'ls /sys/class/net .; cd /srv; python3 -m http.server 80 >/dev/null 2>&1 & until curl -s localhost >/dev/null; do sleep 0.1; done',
  ];
  const hasAcl = `python3 -c 'import os; os.getxattr("/srv/page", "system.posix_acl_access")'`;
  const project = rootProject(
    `${hasAcl} && curl -sf localhost/page && grep -q eth /proc/net/dev`,
    { rounds: { prompts } },
    { 'hidden/secret': '' },
  );
  const { json } = await dogfoodJson(project, ['run', ...ROOT, '--allow-host', 'closed.invalid', ...NETWORK]);
  expect(codes(json.warnings)).toContain('verify_network');
  expect(json).toMatchObject({ verdict: 'passed', environment: { system_changes: { left_running: ['python3'] } } });
  expect(readIn(json.dir, 'out/stdout.log')).toBe('.:\n\n/sys/class/net:\nlo\n');
  const { json: again } = await dogfoodJson(project, ['verify', json.id, '--allow-root', ...NETWORK]);
  expect([again.agrees, codes(again.warnings)]).toEqual([false, expect.arrayContaining(['services_not_kept'])]);
});

test('a subject that runs out of time is killed, and its work is still tested', { tags: 'slow' }, async () => {
  const project = rootProject('test -f /srv/done && ! pgrep sleep');
  const { json } = await runScript(project, 'touch /srv/done; sleep 600', [...ROOT, '--timeout', '3s']);
  expect(json).toMatchObject({ rounds: [{ stop: 'timeout' }], verification: { outcome: 'passed' } });
});
