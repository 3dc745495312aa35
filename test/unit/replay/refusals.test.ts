import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../../src/core/digest.js';
import { RunFolder } from '../../../src/evidence/store/folder.js';
import { withReplay } from '../../../src/run/plan/replay.js';
import { unpackFormat1 } from '../../support/stored.js';
import { tempFolder } from '../../support/temp.js';
import { converse } from '../gateway/rig.js';
import { recordingRig } from '../transcript/rig.js';

const RECORDING = 'out/recording.jsonl';
const TASK = { plan: { prompt: 'Mend it.', rounds: { max: 1 } }, warnings: [] };

/** A sealed run of two turns. `edit` changes the lines of its recording before the seal, and `later` its files after it. */
async function keptRun({ record = {}, edit = (lines) => lines, later = {} }) {
  const gateway = await recordingRig({ script: 'step = [{ shell = "ls" }, { text = "Done." }]' });
  await converse(gateway);
  const usage = await gateway.endRound();
  const stored = new RunFolder(unpackFormat1().dir).record();
  const lines = edit(
    readFileSync(gateway.file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  );
  const files = {
    'run.json': JSON.stringify({ ...stored, usage, rounds: [{ ...stored.rounds[0], usage }], ...record }),
    ...(lines && { [RECORDING]: lines.map((line) => `${JSON.stringify(line)}\n`).join('') }),
  };
  const sums = Object.entries(files).map(([path, text]) => `${sha256(text)}  ${path}\n`);
  const all = Object.entries({ ...files, SHA256SUMS: sums.join(''), ...later }).filter(([, text]) => text !== null);
  return new RunFolder(tempFolder(Object.fromEntries(all)));
}

test('a whole run gives the plan its id and no path', async () => {
  const folder = await keptRun({});
  const task = withReplay(TASK, folder, {});
  expect(task.plan.replay).toMatchObject({ of: 'format-1', on_divergence: 'continue', stopped_rounds: [] });
  expect(JSON.stringify(task.plan)).not.toContain(folder.dir);
  expect(task.recordingToReplay()).toEqual(readFileSync(join(folder.dir, RECORDING)));
});

test.each([
  ['was killed', { later: { SHA256SUMS: null } }, 'usage', /cut short/],
  ['was stopped', { record: { signal: 'SIGINT' } }, 'usage', /cut short/],
  ['ended in an error', { record: { verdict: 'error' } }, 'usage', /ended in an error/],
  ['had no model', { record: { usage: undefined } }, 'usage', /no model was asked/],
  ['was not recorded', { edit: () => undefined }, 'usage', /no recording/],
  ['reached the size limit', { edit: (lines) => [...lines, { type: 'cut', turn: 3 }] }, 'usage', /cut short at turn 3/],
  ['lacks its last reply', { edit: (lines) => lines.slice(0, -1) }, 'usage', /lacks replies of round 1/],
  ['has a damaged reply', { edit: (lines) => lines.with(1, { ...lines[1], body: 'AAAA' }) }, 'usage', /turn 1/],
  ['has an edited recording', { later: { [RECORDING]: '' } }, 'untrusted', /recording.jsonl is missing or was changed/],
  ['has an edited record', { later: { 'run.json': '{}' } }, 'untrusted', /run.json is missing or was changed/],
])('a run that %s is refused', async (_name, how, kind, message) => {
  const folder = await keptRun(how);
  expect(() => withReplay(TASK, folder, {})).toThrow(
    expect.objectContaining({ kind, message: expect.stringMatching(message) }),
  );
});

test('a replay warns of a prompt or a number of rounds that was not given again', async () => {
  const [round] = new RunFolder(unpackFormat1().dir).record().rounds;
  const folder = await keptRun({ record: { prompt: 'Mend it.', rounds: [round, { ...round, round: 2 }] } });
  const codes = (prompt, max) =>
    withReplay({ ...TASK, plan: { prompt, rounds: { max } } }, folder, {}).warnings.map(({ code }) => code);
  expect(codes('Mend it.', 2)).toEqual([]);
  expect(codes('Mend it.', 1)).toEqual(['fewer_rounds']);
  expect(codes('Break it.', 3)).toEqual(['prompt_changed']);
});
