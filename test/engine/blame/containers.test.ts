// Whose fault it is that a container ended.
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { BASE_IMAGE, eventually, runScript, shellProject } from '../../support/cli.js';
import { launch, resourcesOf, TASK, VERIFY } from '../contract/rig.js';
import { fixtureFiles, GRANT } from '../environment/rig.js';

const READY = 'echo ready$((1 + 1))';
const LOST = { verdict: 'error', reasons: [{ code: 'container_lost' }] };

async function containerOf({ pid }, role) {
  const find = async () => (await resourcesOf(pid)).find(({ labels }) => labels['dogfood.role'] === role)?.id;
  return eventually(find);
}

describe('a container that someone else ends', () => {
  test.each([
    [['kill'], `${READY}; sleep 600`],
    [['stop'], `trap 'exit 0' TERM; ${READY}; sleep 600 & wait`],
    [['restart', '--time', '0'], `${READY}; sleep 600`],
  ])('with docker %s is an error', async (command, script) => {
    const run = launch(shellProject({}, TASK), script, VERIFY);
    await run.said('ready2');
    await execa('docker', [...command, await containerOf(run, 'subject')]);
    expect(await run.ended).toMatchObject({ exitCode: 125, json: { ...LOST, rounds: [{ stop: 'lost' }] } });
  });

  test("is an error if it is root's", async () => {
    const settings = { environment: { user: 'root' }, verify: { command: 'false' } };
    const project = shellProject({}, fixtureFiles('task', `FROM ${BASE_IMAGE}\nWORKDIR /app\n`, settings));
    const run = launch(project, `${READY}; sleep 600`, [...GRANT, '--allow-root']);
    await run.said('ready2');
    await execa('docker', ['stop', await containerOf(run, 'subject')]);
    expect((await run.ended).json).toMatchObject(LOST);
  });

  test('while it waits for the tests is replaced', async () => {
    const project = shellProject({}, TASK);
    // With the baseline cached, the only container for tests is the one that waits.
    await runScript(project, 'true', VERIFY);
    const run = launch(project, `${READY}; until [ -e /tmp/go ]; do sleep 0.1; done; echo 42 >answer`, VERIFY);
    await run.said('ready2');
    const waiting = await containerOf(run, 'verify');
    await eventually(() => execa('docker', ['kill', waiting]));
    await execa('docker', ['exec', await containerOf(run, 'subject'), 'touch', '/tmp/go']);
    expect((await run.ended).json.verdict).toBe('passed');
  });
});

test('a subject that kills itself has failed', async () => {
  const { json } = await runScript(shellProject({}, TASK), 'kill -KILL $$', VERIFY);
  expect(json).toMatchObject({ verdict: 'failed', rounds: [{ stop: 'exited', exit_code: 137 }] });
});
