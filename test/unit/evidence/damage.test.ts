import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { audit, findSuite, init, report, rm, show, verify } from '../../../src/index.js';
import { dogfoodJson, readIn } from '../../support/cli.js';
import { SUITES, unpackFormat1, unpackRelease } from '../../support/stored.js';
import { tempFolder, writeFiles } from '../../support/temp.js';

/** Every trial of it failed. */
const SUITE = SUITES.before;

function release() {
  const { project: source } = unpackRelease();
  rmSync(join(source, '.dogfood/suites', SUITES.after), { recursive: true });
  const runs = join(source, '.dogfood/runs');
  const suiteFile = join(source, '.dogfood/suites', SUITE, 'suite.json');
  return { source, runs, suiteFile, names: () => readdirSync(runs) };
}

describe('rm', () => {
  test('names a damaged run that may be the last, and removes it only by that name', async () => {
    const { source, runs, names } = release();
    const { id } = show({ source, run: 'last' });
    const before = names();
    truncateSync(join(runs, id, 'run.json'), 40);
    const hint = expect.stringContaining(`dogfood rm ${id}`);
    await expect(rm({ source, runs: ['last'] })).rejects.toMatchObject({ code: 'bad_record', hint });
    expect(names()).toEqual(before);
    await rm({ source, runs: [id] });
    expect(names()).toEqual(before.filter((name) => name !== id));
  });

  test('is not held up by damage to an older run', async () => {
    const { source, runs } = release();
    const { id } = show({ source, run: 'last' });
    truncateSync(join(runs, 'passed/run.json'), 40);
    expect((await rm({ source, runs: ['last'] })).runs).toMatchObject([{ id }]);
  });

  test('deletes nothing in a dry run, and a function that has none refuses it', async () => {
    const { project: source, dir } = unpackFormat1();
    expect((await rm({ source, runs: ['last'], dryRun: true })).runs).toEqual([{ id: 'format-1', dir }]);
    await expect(init({ source, dryRun: true })).rejects.toMatchObject({ code: 'bad_option' });
    expect([existsSync(dir), readdirSync(source)]).toEqual([true, ['.dogfood']]);
  });

  test('refuses a run that another machine has locked, unless it is forced', async () => {
    const { project: source, dir } = unpackFormat1();
    mkdirSync(join(dir, 'live'));
    symlinkSync('0123456789ab.boot.77.1', join(dir, 'live/1'));
    await expect(rm({ source, runs: ['format-1'] })).rejects.toMatchObject({ code: 'run_is_live' });
    await rm({ source, runs: ['format-1'], force: true });
    expect(existsSync(dir)).toBe(false);
  });

  test("takes a suite's own runs, and none whose name only starts alike", async () => {
    const { source, runs, names } = release();
    execFileSync('cp', ['-a', join(runs, 'passed'), join(runs, `${SUITE}-mine`)]);
    await rm({ source, runs: [SUITE] });
    expect(names().filter((name) => name.startsWith(SUITE))).toEqual([`${SUITE}-mine`]);
  });
});

test.each([
  ['a cut suite.json', SUITE, (source) => truncateSync(join(source, '.dogfood/suites', SUITE, 'suite.json'), 99)],
  ['a deleted SHA256SUMS', 'failed', (source) => rmSync(join(source, '.dogfood/runs/failed/SHA256SUMS'))],
  [
    'the cut record of a killed run',
    'killed',
    (source) => truncateSync(join(source, '.dogfood/runs/killed/run.json'), 9),
  ],
])('for %s, resume and audit give the same way out, and it works', async (_damage, id, damage) => {
  const { source } = release();
  damage(source);
  const [resumed, audited] = await Promise.all(
    ['resume', 'audit'].map((command) => dogfoodJson(source, [command, id])),
  );
  const [, path] = /`dogfood rm (.+)`/.exec(resumed.json.error.hint);
  expect((audited.json.error ?? audited.json).hint).toBe(resumed.json.error.hint);
  // The samples were locked on another machine.
  expect((await rm({ source, runs: [join(source, path)], force: id === 'killed' })).runs.at(-1).id).toBe(id);
});

describe("a suite's figures", () => {
  const passAll = (record) => ({
    ...record,
    runs: record.runs.map((run) => ({ ...run, verdict: 'passed' })),
    summary: { ...record.summary, passed: record.runs.length, pass_rate: 1 },
  });
  const dropFailures = (record) => {
    const runs = record.runs.filter(({ verdict }) => verdict === 'passed');
    return passAll({ ...record, runs, planned: runs.length });
  };
  const dropFromPlan = (record) => ({ ...dropFailures(record), fixtures: [] });
  const edit = (file, change) => writeFileSync(file, JSON.stringify(change(JSON.parse(readIn(file, '')))));
  const gate = (source) => dogfoodJson(source, ['report', SUITE, '--min-pass-rate', '1']);

  test.each([passAll, dropFailures])('come from its sealed runs, whatever suite.json says (%o)', async (change) => {
    const { source, suiteFile } = release();
    const { summary } = findSuite(SUITE, { source });
    expect(summary.pass_rate).toBeLessThan(1);
    expect(await audit({ source, run: SUITE })).toMatchObject({ ok: true });
    edit(suiteFile, change);
    expect(findSuite(SUITE, { source }).summary).toEqual(summary);
    expect((await gate(source)).exitCode).toBe(1);
    expect((await audit({ source, run: SUITE })).faults).toContainEqual(
      expect.objectContaining({ path: 'suite.json' }),
    );
  });

  test('include the sealed runs that its plan no longer has', async () => {
    const { source, suiteFile } = release();
    const { trials } = findSuite(SUITE, { source }).summary;
    edit(suiteFile, dropFromPlan);
    expect(findSuite(SUITE, { source }).summary).toMatchObject({ trials, passed: 0 });
    expect((await audit({ source, run: SUITE })).faults[0].message).toContain('leaves out');
  });

  test.each([
    ['edited too', (dir) => edit(join(dir, 'run.json'), (record) => ({ ...record, verdict: 'passed' }))],
    ['removed', (dir) => rmSync(dir, { recursive: true })],
  ])('pass no gate if the failed runs are %s', async (_how, hide) => {
    const { source, suiteFile } = release();
    for (const { dir, verdict } of findSuite(SUITE, { source }).runs) if (verdict !== 'passed') hide(dir);
    edit(suiteFile, passAll);
    const { caveats } = await report({ source, targets: [SUITE], files: {} });
    expect(caveats.map(({ code }) => code)).toContain('unconfirmed');
    expect((await gate(source)).exitCode).not.toBe(0);
    expect((await audit({ source, run: SUITE })).ok).toBe(false);
  });
});

test('the way out for a damaged copy of a run does not name the original', async () => {
  const { source, runs } = release();
  const copy = join(tempFolder(), 'passed');
  execFileSync('cp', ['-a', join(runs, 'passed'), copy]);
  appendFileSync(join(copy, 'changes.diff'), 'x');
  expect((await audit({ source, run: copy })).hint).toContain(`dogfood rm ${copy}`);
});

describe('looking at a run', () => {
  const git = (dir, ...args) => execFileSync('git', ['-c', 'safe.directory=*', '-C', join(dir, 'workspace'), ...args]);

  test('breaks nothing', async () => {
    const { source, runs } = release();
    const dir = join(runs, 'passed');
    const index = readIn(dir, 'workspace/.git/index');
    git(dir, 'status');
    expect(readIn(dir, 'workspace/.git/index')).not.toBe(index);
    writeFiles(dir, { '.DS_Store': 'x', 'workspace/.DS_Store': 'x', 'out/.stdout.log.swp': 'x' });
    expect(await audit({ source, run: dir })).toMatchObject({ ok: true, faults: [] });
    expect(await verify({ source, run: dir, host: true })).toMatchObject({ verdict: 'passed', warnings: [] });
  });

  test.each([
    ['a file is edited', (dir, file) => appendFileSync(join(dir, 'workspace', file), ' ')],
    ['the index is edited', (dir, file) => git(dir, 'rm', '--cached', '--force', file)],
  ])('is told from an edit: %s', async (_what, change) => {
    const { source, runs } = release();
    const dir = join(runs, 'passed');
    change(dir, String(git(dir, 'ls-files')).split('\n')[0]);
    expect((await audit({ source, run: dir })).faults).toMatchObject([{ fault: 'changed' }]);
  });
});
