import { expect, onTestFinished, test } from 'vitest';
import { dogfood, eventually, shellProject } from '../../support/cli.js';
import { privateEngine } from '../contract/rig.js';
import { saidBy, tasks } from './project.js';

test('a suite outlasts a restart of the engine, which uses up no retry', { tags: 'slow' }, async () => {
  const engine = await privateEngine();
  onTestFinished(engine.remove);
  const project = shellProject({}, tasks({ a: 'echo ready; sleep 3', b: 'true' }));
  const flags = ['--jobs', '1', '--retries', '0', '--output', 'json'];
  const running = dogfood(project, ['suite', 'tasks', ...flags], { env: engine.env });
  let said = '';
  running.stderr.on('data', (chunk) => {
    said += chunk;
  });
  await eventually(() => saidBy(project, 'ready'));
  engine.signal('SIGKILL');
  await eventually(() => said.includes('no trial starts for'));
  await engine.start();

  const { exitCode, stdout } = await running;
  expect(JSON.parse(stdout)).toMatchObject({
    summary: { passed: 2, errors: 0, caveats: [{ code: 'retried' }] },
    set_aside: [{ fixture: 'a', verdict: 'error' }],
  });
  expect(exitCode).toBe(0);
});
