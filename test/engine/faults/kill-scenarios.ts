import { randomBytes } from 'node:crypto';
import { chownSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { removeTree } from '../../../src/tree/remove.js';
import { BASE_IMAGE, dogfood, dogfoodJson, readIn, shellProject } from '../../support/cli.js';
import { writeFiles } from '../../support/temp.js';
import { origin } from '../../unit/gateway/rig.js';
import { TASK, VERIFY, withEngine } from '../contract/rig.js';

export const KEYS = { FORWARDED: 'sk-made-up-forwarded-0123456789', MODEL_KEY: 'sk-made-up-model-0123456789' };
const GRANT = ['--provider-env', 'FORWARDED'];
const LEAK = 'echo "$FORWARDED" | tee .env ~/.key /state/key';
const CHECK = ['--verify', 'grep -qx 42 answer'];
const WORK = `${LEAK}; echo 42 >answer`;
const USERS_FILES = Array.from({ length: 150 }, (_, n) => `src/${n % 5}/${n}`);

/** One kind of work, which is begun and killed many times in one project. */
export interface Scenario {
  project: string;
  /** Gets the project ready, and gives the arguments of the command to kill. */
  begin(): string[] | Promise<string[]>;
  /** Looks at what the kill left, once its containers are gone. */
  afterKill?(): void;
  /** Finishes the work as a user would, and checks the outcome. */
  finish(): Promise<void>;
}

/** The record after a resume. Undefined if the kill came before the run had stored its fixture. */
async function resumeRun(project, flags = []) {
  if (!existsSync(join(project, '.dogfood/runs/killed'))) return undefined;
  const { json } = await dogfoodJson(project, ['resume', 'killed', ...GRANT, ...flags], { env: KEYS });
  if (!json.error) return json;
  expect(existsSync(join(project, '.dogfood/runs/killed/snapshots/round-0.json')), json.error.message).toBe(false);
  expect(json.error.hint).toContain('dogfood rm .dogfood/runs/killed');
  expect((await dogfood(project, ['rm', 'killed'])).exitCode).toBe(0);
  return undefined;
}

async function expectPass(project, flags = []) {
  const record = await resumeRun(project, flags);
  if (record) expect(record.verdict, JSON.stringify(record.reasons)).toBe('passed');
  return record;
}

const runArgs = (...rest) => ['run', '--run-id', 'killed', ...GRANT, ...rest];

function run(transport): Scenario {
  const project = shellProject({ sandbox: { transport } }, TASK);
  return {
    project,
    begin: () => runArgs('--fixture', 'task', ...VERIFY, '--', WORK),
    finish: async () => void (await expectPass(project)),
  };
}

/** Two rounds of three requests each use up the budget exactly, so any request that is forgotten would exceed it. */
async function rounds(transport): Promise<Scenario> {
  const upstream = await origin((response) => setTimeout(() => response.end('{}'), 40));
  const ask = 'curl -sf -H "authorization: Bearer $MODEL_KEY" -d {} {model_url}/responses';
  const script = `${LEAK}; for n in 1 2 3; do ${ask} || exit 1; done; echo $((21 * {round})) >answer`;
  const model = { upstream: upstream.url, key_env: 'MODEL_KEY', max_requests: 6 };
  const project = shellProject({ sandbox: { transport }, subject: { command: ['sh', '-c', script] }, model }, TASK);
  return {
    project,
    begin() {
      upstream.seen.length = 0;
      return runArgs('--fixture', 'task', ...CHECK, '--rounds', '2');
    },
    async finish() {
      const record = await resumeRun(project);
      expect(upstream.seen.length).toBeLessThanOrEqual(record?.usage.requests ?? 0);
      if (!record) return;
      expect(record.usage.requests).toBeLessThanOrEqual(6);
      expect(record.rounds.map(({ round }) => round)).toEqual([1, 2].slice(0, record.rounds.length));
      if (record.verdict !== 'passed') expect(record.rounds.at(-1).stop, JSON.stringify(record.reasons)).toBe('budget');
    },
  };
}

function workspace(transport): Scenario {
  // The subject replaces files in one step too, so that only we can be the cause of a torn one.
  const rewrite = `import glob, os
for path in glob.glob("src/*/*") + ["notes"]:
    if open(path).read() == "old":
        open("draft", "w").write("new"); os.replace("draft", path)`;
  const project = shellProject({ sandbox: { transport } });
  const own = join(project, 'own');
  return {
    project,
    async begin() {
      await removeTree(own);
      writeFiles(own, Object.fromEntries([...USERS_FILES, 'notes', 'answer'].map((path) => [path, 'old'])));
      for (const path of process.getuid() === 0 ? ['', ...readdirSync(own, { recursive: true })] : []) {
        chownSync(join(own, path), 10001, 10001);
      }
      return runArgs('--workspace', own, ...CHECK, '--', `python3 -c '${rewrite}'; rm -f draft; ${WORK}`);
    },
    afterKill() {
      for (const path of USERS_FILES) expect(readIn(own, path), path).toMatch(/^(old|new)$/);
      writeFileSync(join(own, 'notes'), "the user's edit");
    },
    async finish() {
      const record = await expectPass(project, ['--workspace', own]);
      expect(readIn(own, 'notes')).toBe("the user's edit");
      for (const path of USERS_FILES) expect(readIn(own, path), path).toBe(record ? 'new' : 'old');
      expect(readdirSync(own, { recursive: true }).filter((path) => path.includes('.unfinished'))).toEqual([]);
    },
  };
}

function suite(transport): Scenario {
  const project = shellProject({ sandbox: { transport } }, TASK);
  return {
    project,
    begin: () => ['suite', 'task', '--repeat', '2', '--jobs', '2', ...GRANT, ...CHECK, '--prompt', WORK],
    async finish() {
      const suites = join(project, '.dogfood/suites');
      const [id] = existsSync(suites) ? readdirSync(suites) : [];
      if (!id || !existsSync(join(suites, id, 'suite.json'))) return;
      const { json } = await dogfoodJson(project, ['resume', id, ...GRANT], { env: KEYS });
      expect(json.summary, JSON.stringify(json.error)).toMatchObject({ trials: 2, passed: 2, errors: 0 });
      expect((await dogfoodJson(project, ['audit', id])).json.faults).toEqual([]);
    },
  };
}

/** After a killed build, the next run must be of this very source. */
function build(transport): Scenario {
  const name = `dogfood-kills-${randomBytes(4).toString('hex')}:local`;
  const Dockerfile = `FROM ${BASE_IMAGE}\nCOPY version /version\n`;
  const project = shellProject({ image: { name }, sandbox: { transport } }, { Dockerfile });
  onTestFinished(async () => {
    await withEngine({}, ({ images }) => images.remove(name));
    await dogfood(project, ['clean', '--images']);
  });
  return {
    project,
    begin() {
      writeFiles(project, { version: randomBytes(8).toString('hex') });
      return ['build'];
    },
    async finish() {
      const { json } = await dogfoodJson(project, ['run', '--fixture', 'task', '--', 'cat /version']);
      expect(json.provenance, JSON.stringify(json.error)).toMatchObject({ provenance_ok: true, match: 'content' });
      expect(readIn(json.dir, 'out/stdout.log')).toBe(readIn(project, 'version'));
    },
  };
}

/** The command that is killed is the resume of a sealed run, which moves its seal and adds a round. */
function resume(transport): Scenario {
  const command = ['sh', '-c', `${LEAK}; echo $((21 * {round})) >answer`];
  const project = shellProject({ sandbox: { transport }, subject: { command } }, TASK);
  return {
    project,
    async begin() {
      const first = await dogfoodJson(project, runArgs('--fixture', 'task', ...CHECK), { env: KEYS });
      expect(first.json.verdict).toBe('failed');
      return ['resume', 'killed', ...GRANT, '--rounds', '2'];
    },
    async finish() {
      // Whether the killed resume had stored its new number of rounds or not, the next one ends with the second.
      const record = await resumeRun(project);
      const last = record.verdict === 'passed' ? record : await resumeRun(project);
      expect(last).toMatchObject({ verdict: 'passed', rounds: [{ round: 1 }, { round: 2 }] });
    },
  };
}

export const SCENARIOS = { run, rounds, workspace, suite, build, resume };
