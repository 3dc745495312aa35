// @module-tag slow
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkSeal } from '../../../src/evidence/seal/audit.js';
import { RunFolder } from '../../../src/evidence/store/folder.js';
import { readSuiteFile } from '../../../src/evidence/store/suites.js';
import { readContent } from '../../../src/tree/content.js';
import { removeTree } from '../../../src/tree/remove.js';
import { scanTree } from '../../../src/tree/scan.js';
import { dogfood, eventually, readIn } from '../../support/cli.js';
import { resourcesOf, TRANSPORTS } from '../contract/rig.js';
import { KEYS, SCENARIOS, type Scenario } from './kill-scenarios.js';

// `npm run test:kills` makes 1,000 kills. By default there is one for each scenario and transport.

const SEED = Number(process.env.DOGFOOD_TEST_SEED ?? 1);
const CASES = Object.keys(SCENARIOS).flatMap((name) => TRANSPORTS.map((transport) => [name, transport]));
const KILLS = Number(process.env.DOGFOOD_TEST_KILLS ?? CASES.length);
/** A busy machine changes how long a command takes, so that is measured again after this many kills. */
const KILLS_PER_TIMING = 12;

/** Shares of a command's life: one in each slice of it, in a seeded order. */
function momentsFor(index) {
  const count = Math.ceil((KILLS - index) / CASES.length);
  const offsets = fc.sample(fc.noBias(fc.nat(999)), { seed: SEED + index, numRuns: count });
  const moments = offsets.map((offset, slice) => ({ offset, share: (slice + offset / 1000) / count }));
  return moments.sort((a, b) => a.offset - b.offset).map(({ share }) => share);
}

function foldersIn(project, kind) {
  const parent = join(project, '.dogfood', kind);
  return existsSync(parent) ? readdirSync(parent).map((name) => new RunFolder(join(parent, name))) : [];
}

function expectNothingTorn(project) {
  for (const folder of foldersIn(project, 'runs')) {
    if (folder.has('run.json')) folder.record();
    const lines = folder.has('events.jsonl') ? readIn(folder.dir, 'events.jsonl').split('\n') : [''];
    expect(lines.pop()).toBe('');
    expect(lines.map((line) => JSON.parse(line).seq)).toEqual(lines.map((_, index) => index + 1));
  }
  for (const folder of foldersIn(project, 'suites')) if (folder.has('suite.json')) readSuiteFile(folder.dir);
}

async function expectSealedWithoutKeys(project) {
  for (const folder of foldersIn(project, 'runs')) expect((await checkSeal(folder)).faults, folder.name).toEqual([]);
  for (const folder of [...foldersIn(project, 'runs'), ...foldersIn(project, 'suites')]) {
    for (const [path, entry] of await scanTree(folder.dir)) {
      const found = Object.values(KEYS).filter((key) => entry.type === 'file' && readContent(entry).includes(key));
      expect(found, `${folder.name}/${path}`).toEqual([]);
    }
  }
}

/** Begins the work afresh, and kills it after that long unless it has ended. */
async function attempt({ project, begin }: Scenario, killAfterMs?) {
  for (const kind of ['runs', 'suites']) await removeTree(join(project, '.dogfood', kind));
  const child = dogfood(project, await begin(), { env: KEYS });
  if (killAfterMs !== undefined) await Promise.race([child, setTimeout(killAfterMs)]).then(() => child.kill('SIGKILL'));
  const { signal, exitCode, stderr, durationMs } = await child;
  if (signal !== 'SIGKILL') expect(exitCode, stderr).toBe(0);
  return { pid: child.pid, killed: signal === 'SIGKILL', durationMs };
}

test.each(CASES.map((one, index) => [...one, index]))(
  `%s can be killed at any moment, and then finished (%s, seed ${SEED})`,
  { timeout: 180_000 + KILLS * 10_000 },
  async (name, transport, index) => {
    const scenario: Scenario = await SCENARIOS[name](transport);
    let lifeMs = 0;
    for (const [number, moment] of momentsFor(index).entries()) {
      if (number % KILLS_PER_TIMING === 0) lifeMs = (await attempt(scenario)).durationMs;
      let killed = await attempt(scenario, moment * lifeMs);
      while (!killed.killed) {
        lifeMs = killed.durationMs;
        killed = await attempt(scenario, moment * lifeMs);
      }
      const containersGone = () => eventually(async () => (await resourcesOf(killed.pid)).length === 0);
      expectNothingTorn(scenario.project);
      if (scenario.afterKill) await containersGone().then(scenario.afterKill);
      await scenario.finish();
      await containersGone();
      expectNothingTorn(scenario.project);
      await expectSealedWithoutKeys(scenario.project);
    }
  },
);
