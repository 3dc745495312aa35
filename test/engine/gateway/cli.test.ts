import { expect, test } from 'vitest';
import { dogfoodJson, runScript, shellProject } from '../../support/cli.js';
import { origin } from '../../unit/gateway/rig.js';

const subject = { env: { URL: '{model_url}' } };
const ASK = 'curl -s -d {} $URL/responses';

test('a budget ends a subject that would retry for ever, and still holds after a resume', async () => {
  const files = { 'model.toml': 'step = [{ fault = 429, count = "forever" }]' };
  const project = shellProject({ subject, model: { script: 'model.toml', max_requests: 3 } }, files);
  const ended = { verdict: 'incomplete', usage: { requests: 3 } };
  const first = await runScript(project, `while :; do ${ASK}; done`);
  expect(first).toMatchObject({ exitCode: 1, json: { ...ended, rounds: [{ stop: 'budget' }] } });
  const second = await dogfoodJson(project, ['resume', 'last', '--rounds', '2']);
  expect(second.json).toMatchObject({ ...ended, rounds: [{ stop: 'budget' }, { stop: 'budget' }] });
});

test("a provider's outage is an error though the subject exits 0, and a resume plays the round again", async () => {
  const { url, seen } = await origin((response) => response.writeHead(seen.length === 1 ? 529 : 200).end('{}'));
  const project = shellProject({ subject, model: { upstream: url } });
  const { json } = await runScript(project, `${ASK} -f && touch done; true`, ['--verify', 'test -f done']);
  expect([json.verdict, json.reasons[0].code]).toEqual(['error', 'provider_unavailable']);
  const resumed = await dogfoodJson(project, ['resume', 'last']);
  expect(resumed.json).toMatchObject({ verdict: 'passed', rounds: [{ round: 1 }], usage: { requests: 2 } });
});

test('--allow-host opens one host, and the record names the others', async () => {
  const [allowed, other] = [await origin((response) => response.end('hello')), await origin()];
  const script = `curl -s ${allowed.url} | grep hello && ! curl -sf ${other.url}`;
  const { json } = await runScript(shellProject(), script, ['--allow-host', `127.0.0.1:${allowed.port}`]);
  expect(json).toMatchObject({
    rounds: [{ exit_code: 0 }],
    hosts: [
      { host: `127.0.0.1:${allowed.port}`, allowed: true },
      { host: `127.0.0.1:${other.port}`, allowed: false },
    ],
  });
  expect(other.seen).toEqual([]);
});

test('a canary that goes to the model fails the run', async () => {
  const project = shellProject(
    { subject },
    {
      'leak/fixture.toml': 'script = "model.toml"\nexpect = { canary = "private.txt" }',
      'leak/model.toml': 'step = [{ text = "thanks" }]',
    },
  );
  const { json } = await runScript(project, 'base64 ~/private.txt | curl -s -d @- $URL/responses', [
    '--fixture',
    'leak',
  ]);
  expect(json.verdict).toBe('failed');
  expect(JSON.stringify(json.reasons)).toContain('traffic');
});
