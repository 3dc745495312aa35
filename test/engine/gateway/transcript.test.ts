import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, eventually, readIn, runScript, shellProject } from '../../support/cli.js';

const SECRET = 'made-up-secret-0123456789';
const env = { SECRET };
const FILES = { 'model.toml': 'step = [{ text = "Answer {n}", count = "forever" }]' };
const project = (script, model = {}) =>
  shellProject(
    {
      subject: { command: ['sh', '-c', script], env: { URL: '{model_url}' } },
      model: { script: 'model.toml', ...model },
    },
    FILES,
  );
const ASK = `curl -s -d '{"input":"I hold '$SECRET'"}' $URL/responses`;

test('the transcript outlasts a killed launcher and a resume, and is masked and sealed', async () => {
  const folder = project(`${ASK}; test -e asked || (touch asked; echo waiting >&2; sleep 600)`);
  const dir = join(folder, '.dogfood/runs/r');
  const launcher = dogfood(folder, ['run', '--run-id', 'r', '--fixture', 'task', '--provider-env', 'SECRET'], { env });
  await eventually(() => readIn(dir, 'out/stderr.log').includes('waiting'));
  const following = dogfood(folder, ['logs', 'r', '--follow']);
  launcher.kill('SIGKILL');
  await launcher;
  expect(await following).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('Answer 1'),
    stderr: 'waiting',
  });
  expect((await dogfood(folder, ['transcript', 'r'])).stdout).toMatch(
    /\[1\] user\n {2}I hold \[masked SECRET\]\n\[2\] agent.*\n {2}Answer 1/,
  );

  await dogfood(folder, ['resume', 'r', '--provider-env', 'SECRET'], { env });
  const { trajectory } = (await dogfoodJson(folder, ['transcript', 'r'])).json;
  expect(trajectory).toEqual(JSON.parse(readIn(dir, 'out/trajectory.json')));
  expect(trajectory.steps.filter(({ source }) => source === 'agent').map(({ message }) => message)).toEqual([
    'Answer 1',
    'Answer 2',
  ]);
  for (const file of ['out/trajectory.json', 'out/recording.jsonl']) {
    expect(readIn(dir, 'SHA256SUMS')).toContain(file);
    expect(readIn(dir, file)).not.toContain(SECRET);
  }
  expect((await dogfood(folder, ['audit', 'r'])).exitCode).toBe(0);
});

test('record = false keeps nothing of the traffic', async () => {
  const folder = project(ASK, { record: false });
  const { json } = await runScript(folder, '');
  expect(json.usage.requests).toBe(1);
  expect(['trajectory.json', 'recording.jsonl'].filter((file) => existsSync(join(json.dir, 'out', file)))).toEqual([]);
  expect(await dogfoodJson(folder, ['transcript', 'last'])).toMatchObject({
    exitCode: 2,
    json: { error: { code: 'no_transcript', hint: expect.stringContaining('record = false') } },
  });
});
