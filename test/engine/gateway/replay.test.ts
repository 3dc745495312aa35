import { appendFileSync, cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dogfood, dogfoodJson, eventually, readIn, shellProject } from '../../support/cli.js';

/** Appends each reply's words to a file. It waits before its third request for as long as the file `hold` is there. */
const AGENT = `
import json, os, sys, time, urllib.request
messages = [{"role": "system", "content": sys.argv[1] + time.strftime(" %F %T")}]
while sys.argv[1] != "idle":
    request = urllib.request.Request(os.environ["URL"] + "/chat/completions", json.dumps({"messages": messages}).encode())
    said = json.load(urllib.request.urlopen(request))["choices"][0]["message"]
    if said["content"] == "done": break
    if said["content"] == "two" and os.path.exists("hold"):
        print("holding", flush=True)
        time.sleep(600)
    open("words", "a").write(said["content"] + " ")
    messages += [said, {"role": "user", "content": "go on"}]
`;

function project() {
  return shellProject(
    {
      subject: {
        command: ['python3', '-c', AGENT, '{tone}'],
        env: { URL: '{model_url}' },
        vars: { tone: 'Be brief.' },
      },
    },
    {
      'model.toml': 'step = [{ text = "one" }, { text = "two" }, { text = "done" }]',
      'task/fixture.toml': `prompt = "x"\n[verify]\ncommand = "grep -qx 'one two ' words"\n`,
      'task/workspace/README': 'a task\n',
      'held/fixture.toml': `prompt = "x"\n[verify]\ncommand = "grep -qx 'one two ' words"\n`,
      'held/workspace/hold': '',
    },
  );
}

test('a run is replayed from its three files, an edit is named and shown, and a killed replay is resumed', async () => {
  const folder = project();
  const runs = join(folder, '.dogfood/runs');
  await dogfood(folder, ['run', '--fixture', 'task', '--script', 'model.toml', '--run-id', 'good']);
  for (const file of ['run.json', 'SHA256SUMS', 'out/recording.jsonl'])
    cpSync(join(runs, 'good', file), join(folder, 'kept', file));

  const edit = ['--fixture', 'task', '--replay', 'kept', '--var', 'tone=Be kind.', '--run-id', 'edited'];
  expect(await dogfoodJson(folder, ['run', ...edit, '--on-divergence', 'stop'])).toMatchObject({
    exitCode: 1,
    json: {
      verdict: 'failed',
      replay: { of: 'good', served: 0, diverged_at: 1, difference: { part: 'system_prompt' } },
    },
  });
  expect((await dogfood(folder, ['transcript', 'good', 'edited'])).stdout).toMatch(
    /in the system prompt.*^- Be brief\..*^\+ Be kind\./ms,
  );

  const idle = await dogfoodJson(folder, ['run', '--fixture', 'task', '--replay', 'kept', '--var', 'tone=idle']);
  expect(idle.json.replay).toMatchObject({ diverged_at: 1, difference: { part: 'fewer_requests' } });

  const launcher = dogfood(folder, ['run', '--fixture', 'held', '--replay', 'kept', '--run-id', 'killed']);
  await eventually(() => readIn(runs, 'killed/out/stdout.log').includes('holding'));
  launcher.kill('SIGKILL');
  await launcher;
  rmSync(join(runs, 'killed/workspace/hold'));
  appendFileSync(join(folder, 'kept/out/recording.jsonl'), '\n');
  expect((await dogfoodJson(folder, ['resume', 'killed'])).json).toMatchObject({
    verdict: 'passed',
    replay: { of: 'good', diverged_at: null },
  });
});

test('each trial of a suite replays its counterpart with no key, and is kept apart from live trials', async () => {
  const folder = project();
  const live = (await dogfoodJson(folder, ['suite', 'task', '--repeat', '2', '--script', 'model.toml'])).json;
  appendFileSync(join(folder, 'dogfood.toml'), '\n[model]\nupstream = "http://127.0.0.1:9"\n');
  const replayed = (await dogfoodJson(folder, ['suite', 'task', '--replay', live.id, '--max-total-cost', '1'])).json;
  expect(replayed.summary).toMatchObject({
    passed: 2,
    usage: { replayed: true },
    caveats: expect.arrayContaining([expect.objectContaining({ code: 'replayed' })]),
  });
  expect(replayed.runs.map(({ replay }) => replay)).toMatchObject(
    live.runs.map(({ id }) => ({ of: id, served: 3, diverged_at: null })),
  );

  const code = async (...args) => (await dogfoodJson(folder, args)).json.error.code;
  expect(await code('suite', 'task', '--replay', live.id, '--repeat', '3')).toBe('no_counterpart');
  expect(await code('compare', live.id, replayed.id)).toBe('replayed_and_live');
  expect((await dogfoodJson(folder, ['report', live.id, replayed.id])).json.summary.trials).toBe(2);
});
