import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BASE_IMAGE, dogfood, dogfoodJson, readIn, runScript, shellProject } from '../../support/cli.js';
import { BARE, codes, fixtureFiles, GRANT } from './rig.js';

const APP = `${BARE}WORKDIR /app\nRUN echo image >kept && echo image >replaced && chmod 755 /tmp\nENV TASK=mine\n`;
const verify = { command: 'touch /tmp/new && test -f done && test ! -e /.df && test "$PWD $TASK" = "/app mine"' };

test('a refusal names every missing grant, and nothing is started', async () => {
  const project = shellProject(
    {},
    {
      ...fixtureFiles('all/a', APP, { prompt: 'true' }),
      ...fixtureFiles('all/b', APP, { prompt: 'true', environment: { user: 'root' } }),
    },
  );
  for (const args of [
    ['run', '--fixture', 'all/b'],
    ['suite', 'all'],
    ['check', 'all'],
  ]) {
    const { exitCode, stderr } = await dogfood(project, args);
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/--allow-environments.*--allow-root/)]);
  }
  const nested = await dogfood(project, ['run', '--fixture', 'all/b', ...GRANT, '--allow-root', '--nested']);
  expect([nested.exitCode, nested.stderr]).toEqual([2, expect.stringContaining('never goes with --nested')]);
  expect(existsSync(join(project, '.dogfood/runs'))).toBe(false);
});

test('a run starts from the workdir and workspace/, and is resumed and verified in the same image', async () => {
  const files = fixtureFiles('app', APP, { verify }, { 'workspace/replaced': 'workspace\n' });
  const project = shellProject({}, files);
  const script = 'cat kept replaced; command -v node python3; test -f first && touch done; touch first';
  const { json: first } = await runScript(project, script, ['--fixture', 'app', ...GRANT]);
  expect(first).toMatchObject({
    verdict: 'failed',
    changes: { added: ['first'] },
    isolation: { read_only_root: true },
  });
  expect(first.environment).toMatchObject({ user: 'dogfood', workdir: '/app', subject: 'moved' });
  expect(first.environment.image_id).not.toBe(first.provenance.image_id);
  expect(readIn(first.dir, 'out/stdout.log')).toBe('image\nworkspace\n');

  const { json: again } = await runScript(project, 'touch done', ['--fixture', 'app', ...GRANT]);
  expect(again).toMatchObject({
    verdict: 'passed',
    environment: { built: false, image_id: first.environment.image_id },
  });
  const { json: verified } = await dogfoodJson(project, ['verify', again.id]);
  expect(verified).toMatchObject({
    verdict: 'passed',
    image_id: first.environment.image_id,
    subject_image_id: first.provenance.image_id,
  });

  writeFileSync(join(project, 'app/environment/Dockerfile'), 'FROM scratch\n');
  const { json: resumed } = await dogfoodJson(project, ['resume', first.id]);
  expect(resumed).toMatchObject({ environment: { image_id: first.environment.image_id }, rounds: [{}, {}] });
});

test('the build sees neither hidden/ nor solution/, and one that fails is an error of that trial alone', async () => {
  const whole = {
    prompt: 'ls /context >seen',
    verify: { command: 'test -f seen' },
    environment: { dockerfile: 'Dockerfile' },
  };
  const answers = { Dockerfile: `FROM ${BASE_IMAGE}\nCOPY . /context\n`, 'hidden/a': '', 'solution/b': '' };
  const project = shellProject(
    { sandbox: { allow_environments: true } },
    {
      ...fixtureFiles('all/broken', `FROM ${BASE_IMAGE}\nRUN false\n`, { prompt: 'true', verify }),
      ...fixtureFiles('all/whole', '', whole, answers),
    },
  );
  const { json } = await dogfoodJson(project, ['suite', 'all', '--retries', '0']);
  const [broken, passed] = ['broken', 'whole'].map((name) => json.runs.find(({ fixture }) => fixture.endsWith(name)));
  expect(broken).toMatchObject({ verdict: 'error', reason: { code: 'build_failed' } });
  expect(passed.verdict).toBe('passed');
  expect(readIn(project, `.dogfood/runs/${passed.id}/workspace/seen`)).toBe('Dockerfile\nenvironment\nfixture.toml\n');
});

const AGENTS = `ARG BASE=${BASE_IMAGE}
FROM \${BASE}
COPY agents /app
COPY agents/fixed agents/data-tool /opt/
RUN chmod +x /app/* /opt/* && ln -s /app/agent.js /usr/local/bin/agent
RUN if command -v python3; then python3 -m venv --without-pip /opt/venv && cp /app/library.py /opt/venv/lib/*/site-packages; fi
ENV PATH=/opt/venv/bin:$PATH AGENT_DATA=/app/data
`;
const SEES = 'command -v node python3 agent; cat /app/kept';
const AGENT_FILES = {
  Dockerfile: AGENTS,
  '.dockerignore': '*\n!agents\n',
  'agents/data': 'data',
  'agents/library.py': 'import sqlite3, ssl, pyexpat\n',
  'agents/agent.js': `#!/usr/bin/env node
const { execFileSync } = require('node:child_process');
const run = (...argv) => execFileSync(argv.shift(), argv, { stdio: 'inherit' });
run(process.execPath, '-p', 'fs.readFileSync(process.env.AGENT_DATA, "utf8")');
run('sh', '-c', '${SEES}');`,
  'agents/agent.py': `import library, os, subprocess, sys
subprocess.run([sys.executable, "-c", "import library, os; print(open(os.environ['AGENT_DATA']).read())"], check=True)
os.system("${SEES}")`,
  'agents/wrapper': '#!/bin/sh\nexec node /app/agent.js "$@"\n',
  'agents/fixed': '#!/bin/sh\n/opt/data-tool\n',
  'agents/data-tool': '#!/bin/sh\ntouch done\n',
  ...fixtureFiles('app', APP),
};

test('subjects are moved with one copy of their image, and one that cannot be is built on the environment', {
  tags: 'slow',
}, async () => {
  const project = shellProject({}, AGENT_FILES);
  const run = async (command, image = '') => {
    writeFileSync(join(project, 'dogfood.toml'), `${image}\nsubject.command = ${JSON.stringify(command)}`);
    const { json } = await dogfoodJson(project, ['run', '--fixture', 'app', ...GRANT]);
    return { ...json, stdout: readIn(json.dir, 'out/stdout.log') };
  };
  for (const command of [['agent'], ['python3', '/app/agent.py'], ['/app/wrapper']]) {
    expect(await run(command)).toMatchObject({ rounds: [{ exit_code: 0 }], stdout: 'data\nimage\n' });
  }
  // Debian's ldconfig is a static program.
  expect((await run(['ldconfig', '--version'])).stdout).toContain('ldconfig');

  const stuck = await run(['/opt/fixed']);
  expect([stuck.verdict, codes(stuck.reasons)[0]]).toEqual(['failed', 'subject_not_movable']);
  expect(stuck.reasons[0].hint).toContain('base_arg');
  const built = await run(['/opt/fixed'], 'image.base_arg = "BASE"');
  expect(built).toMatchObject({ environment: { subject: 'built' }, changes: { added: ['done'] } });
  expect(built.provenance.provenance_ok).toBe(true);

  const copies = async (...flags) =>
    (await dogfoodJson(project, ['clean', '--cache', ...flags])).json.volumes.filter((name) => name.includes('cache'));
  expect(await copies()).toHaveLength(1);
  expect(await copies('--dry-run')).toEqual([]);
});
