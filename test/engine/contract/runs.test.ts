import { randomBytes } from 'node:crypto';
import { chmodSync, chownSync, mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BASE_IMAGE, readIn, runScript, shellProject } from '../../support/cli.js';
import {
  expectSealed,
  launch,
  outcomeOf,
  resourcesOf,
  scratchOf,
  TASK,
  TRANSPORTS,
  VERIFY,
  withEngine,
} from './rig.js';

const WORK = `
set -e
./tool.sh; cat link "a, b:c é/file" ${'long'.repeat(40)}; ls -d empty; git log --oneline | wc -l; stat -c '%a %n' frozen frozen/file
echo 42 >answer; rm README; rmdir empty; echo was a folder >empty
mkdir -p new/empty; ln -s /etc/passwd new/absolute; ln answer new/hard; chmod 700 tool.sh
echo secret >locked; chmod 000 locked; printf x >"$(printf 'bad\\377name')"
echo remembered >/state/memory; mkdir ~/.cache; echo cached >~/.cache/file; chmod 555 ~/.cache
`;

function richProject(transport) {
  const project = shellProject(
    { sandbox: { transport } },
    {
      ...TASK,
      'task/tool.sh': '#!/bin/sh\necho tool\n',
      'task/a, b:c é/file': 'odd\n',
      [`task/${'long'.repeat(40)}`]: 'long\n',
      'task/frozen/file': 'frozen\n',
    },
  );
  mkdirSync(join(project, 'task/empty'));
  symlinkSync('README', join(project, 'task/link'));
  chmodSync(join(project, 'task/frozen'), 0o555);
  return project;
}

test('both transports give the same run folder and verdict, and leave nothing behind', async () => {
  const outcomes = [];
  for (const transport of TRANSPORTS) {
    const project = richProject(transport);
    const run = launch(project, WORK, [...VERIFY, '--runs-dir', 'a b:c é/.dogfood/runs']);
    const { json, stderr } = await run.ended;
    expect(json, stderr).toMatchObject({ verdict: 'passed', isolation: { transport }, tests: { passed: 1 } });
    expect([...(await resourcesOf(run.pid)), ...scratchOf(join(project, 'a b:c é'))]).toEqual([]);
    await expectSealed(project, json.dir);
    outcomes.push(await outcomeOf(json));
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
});

test('a large file of zeroes comes back from a copy as data', { tags: 'slow' }, async () => {
  const project = shellProject({ sandbox: { transport: 'copy' } });
  const { json } = await runScript(project, 'head -c 65M /dev/zero >~/zeroes');
  expect(json.uncollected).toEqual([]);
  expect(statSync(join(json.dir, 'home/zeroes')).size).toBe(65 * 2 ** 20);
});

test('a runs folder with a comma in its name works, by whichever transport can take it', async () => {
  const { json } = await runScript(shellProject(), 'touch new', ['--runs-dir', 'a, "b"']);
  expect(json).toMatchObject({ verdict: 'unverified', changes: { added: ['new'] } });
});

describe.each(TRANSPORTS)('with the %s transport', { tags: 'slow' }, (transport) => {
  test('work in place reaches the folder, and the runs inside it stay out of sight', async () => {
    const project = shellProject({ sandbox: { transport } });
    if (process.getuid() === 0) for (const path of ['.', 'task']) chownSync(join(project, path), 10001, 10001);
    const owner = statSync(project).uid;
    const script = 'ls -A .dogfood 2>/dev/null; echo new >task/new; rm -rf task/README .dogfood/runs';
    const { json } = await runScript(project, script, ['--workspace', '.']);
    expect(json.changes).toEqual({ added: ['task/new'], modified: [], deleted: ['task/README'] });
    expect(readIn(json.dir, 'out/stdout.log')).toBe('');
    expect(readdirSync(join(project, 'task'))).toEqual(['new']);
    expect(statSync(join(project, 'task/new')).uid).toBe(owner);
    await expectSealed(project, json.dir);
  });

  test('a second round gets what the first left', async () => {
    const script =
      'if [ -e /state/seen ] && [ -e ~/seen ]; then echo 42; else echo 1; fi >answer; touch /state/seen ~/seen';
    const project = shellProject({ sandbox: { transport }, subject: { command: ['sh', '-c', script] } }, TASK);
    const { json } = await runScript(project, 'unused', [...VERIFY, '--rounds', '3']);
    expect(json).toMatchObject({ verdict: 'passed', rounds: [{ tests: { failed: 1 } }, { tests: { passed: 1 } }] });
  });

  test('a scripted model answers through the gateway', async () => {
    const project = shellProject(
      {
        sandbox: { transport },
        subject: { env: { URL: '{model_url}', KEY: '{model_key}' } },
        model: { script: 'model.toml' },
      },
      { 'model.toml': '[[step]]\ntext = "the scripted answer"\n' },
    );
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'hello' }] });
    const headers = '-H "authorization: Bearer $KEY" -H content-type:application/json';
    const run = launch(project, `curl -sS ${headers} -d '${body}' "$URL/chat/completions"; ls /sys/class/net >&2`);
    const { json, stderr } = await run.ended;
    expect(json, stderr).toMatchObject({ verdict: 'unverified', usage: { requests: 1 } });
    expect(readIn(json.dir, 'out/stdout.log')).toContain('the scripted answer');
    expect(readIn(json.dir, 'out/stderr.log')).toBe('lo\n');
    expect(await resourcesOf(run.pid)).toEqual([]);
  });

  test("a build is run once made, and its image's volumes are neither writable nor left behind", async () => {
    const name = `dogfood-contract-${randomBytes(4).toString('hex')}:local`;
    onTestFinished(() => withEngine({}, (engine) => engine.images.remove(name)));
    const Dockerfile = `FROM ${BASE_IMAGE}\nCOPY data /data\nRUN chmod 777 /data && echo ${name} >/etc/built\nVOLUME /data\nUSER root\n`;
    const project = shellProject({ image: { name }, sandbox: { transport } }, { Dockerfile, 'data/file': 'shipped\n' });
    const run = launch(
      project,
      'cat /data/file /etc/built; [ $(id -u) != 0 ] && echo unprivileged; touch /data/new 2>/dev/null || echo refused',
    );
    const { json, stderr } = await run.ended;
    expect(json.provenance, stderr).toMatchObject({ built: true, provenance_ok: true });
    expect(readIn(json.dir, 'out/stdout.log')).toBe(`shipped\n${name}\nunprivileged\nrefused\n`);
    expect(await resourcesOf(run.pid)).toEqual([]);
    expect((await runScript(project, 'true')).json.provenance).toMatchObject({ built: false, provenance_ok: true });
  });
});
