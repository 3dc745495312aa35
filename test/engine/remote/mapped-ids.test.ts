import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readIn, runScript, shellProject } from '../../support/cli.js';
import { tempFolder } from '../../support/temp.js';
import { expectSealed, privateEngine, TASK, VERIFY } from '../contract/rig.js';

/** Shows a command a range of subordinate ids, without adding it to the host's files. */
function withSubordinateIds() {
  const ranges = join(tempFolder({ ranges: 'nobody:700000:65536\nnogroup:700000:65536\n' }), 'ranges');
  const script = 'mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && exec "$@"';
  return ['unshare', '--mount', 'sh', '-c', script, ranges];
}

// The other flavours have no such setting.
test('an engine that maps user ids, as a rootless one does, gets copies', async () => {
  const options = ['--group', '0', '--', '--userns-remap=nobody:nogroup'];
  const engine = await privateEngine(options, { flavour: 'debian', wrapper: withSubordinateIds() });
  onTestFinished(engine.remove);
  const project = shellProject({}, TASK);
  const { json, stderr } = await runScript(project, 'echo 42 >answer; cat /proc/self/uid_map', VERIFY, {
    env: engine.env,
  });
  expect(json, stderr).toMatchObject({ verdict: 'passed', isolation: { transport: 'copy' } });
  expect(readIn(json.dir, 'out/stdout.log')).toMatch(/0 +700000 +65536/);
  expect(statSync(join(json.dir, 'workspace/answer')).uid).toBe(10001);
  await expectSealed(project, json.dir);
});
