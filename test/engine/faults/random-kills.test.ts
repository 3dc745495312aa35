import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ownerState } from '../../../src/core/host/owner.js';
import { RunFolder } from '../../../src/evidence/store/folder.js';
import { dogfoodJson, eventually, readIn, shellProject } from '../../support/cli.js';
import { expectSealed, launch, resourcesOf, SLOW, scratchOf, TASK, TRANSPORTS, VERIFY } from '../contract/rig.js';

const SEED = Number(process.env.DOGFOOD_TEST_SEED ?? 1);
const KILLS = SLOW ? 30 : 6;

/** One moment in each slice of a run's life, so that a few kills still reach all of it. */
function moments() {
  const offsets = fc.sample(fc.noBias(fc.nat(999)), { seed: SEED, numRuns: KILLS });
  return offsets.map((offset, slice) => (slice + offset / 1000) / KILLS);
}

async function expectWhole(project, dir) {
  const folder = new RunFolder(dir);
  if (folder.has('run.json') && folder.record().verdict === 'passed') expect(folder.record().tests.passed).toBe(1);
  const lines = folder.has('events.jsonl') ? readIn(dir, 'events.jsonl').split('\n') : [''];
  expect(lines.pop()).toBe('');
  expect(lines.map((line) => JSON.parse(line).seq)).toEqual(lines.map((_, index) => index + 1));
  if (folder.state() === 'finished') await expectSealed(project, dir);
}

test.each(TRANSPORTS)(
  `SIGKILL at any moment leaks nothing and tears no record (%s, seed ${SEED})`,
  { timeout: 900_000 },
  async (transport) => {
    const project = shellProject({ sandbox: { transport } }, TASK);
    const start = (id) => launch(project, 'echo 42 >answer; echo done', [...VERIFY, '--run-id', id]);
    const began = performance.now();
    expect((await start('whole').ended).json.verdict).toBe('passed');
    const life = performance.now() - began;

    const pids = [];
    // However the machine's speed varies, one kill falls inside a run.
    const waits = [(run) => run.said('dogfood: tests'), ...moments().map((moment) => () => setTimeout(moment * life))];
    for (const [index, wait] of waits.entries()) {
      const run = start(`killed-${index}`);
      pids.push(run.pid);
      await Promise.race([wait(run), run.ended]);
      run.kill('SIGKILL');
      await run.ended;
    }

    for (const pid of pids) await eventually(async () => (await resourcesOf(pid)).length === 0);
    // A kill just before the reaper starts leaves an empty folder, which `clean` knows by its name.
    const scratch = (name) => join(project, '.dogfood/scratch', name);
    await eventually(() => scratchOf(project).every((name) => readdirSync(scratch(name)).length === 0));
    for (const name of scratchOf(project)) expect(ownerState(name.replace(/-\w+$/, ''))).toBe('dead');

    const { runs } = (await dogfoodJson(project, ['ls'])).json;
    expect(runs.map(({ state }) => state)).toContain('interrupted');
    for (const { dir } of runs) await expectWhole(project, dir);
    const cut = runs.findLast(({ state, dir }) => state === 'interrupted' && existsSync(join(dir, 'workspace')));
    const resumed = await dogfoodJson(project, ['resume', cut.id]);
    expect(resumed.json.verdict, resumed.stderr).toBe('passed');
    await expectSealed(project, cut.dir);
  },
);
