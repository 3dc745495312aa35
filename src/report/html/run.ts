import { messageOf } from '../../core/errors.js';
import { KIB, MIB } from '../../core/text/units.js';
import type { RunFolder } from '../../evidence/store/folder.js';
import { testsNotRun } from '../../record/run/not-run.js';
import type { RunRecord } from '../../record/run/run.js';
import { type FailedTest, failedTests } from '../failed-tests.js';
import { clip } from '../model.js';
import { readChanges, readRoundChanges } from '../read/changes.js';
import { readLastOutput } from '../read/last-output.js';
import { readLogs } from '../read/logs.js';
import { fairShare, firstThatFit, type Some, withoutColours } from '../read/room.js';
import { readConversations } from '../read/transcript.js';
import { readTurns } from '../read/turns.js';
import type { PageRun } from './data.js';

/** The bytes that each part gets over the whole page, and at most for one run. */
const ROOM = {
  transcript: { all: 8 * MIB, one: 4 * MIB },
  tests: { all: 4 * MIB, one: 512 * KIB },
  changes: { all: 4 * MIB, one: 256 * KIB },
  rounds: { all: 2 * MIB, one: 512 * KIB },
  logs: { all: 4 * MIB, one: 256 * KIB },
  turns: { all: 4 * MIB, one: 512 * KIB },
};
const LONGEST_FIELD = 10_000;
const LONGEST_LIST = 1000;
const NOTHING = { items: [], total: 0 };

/** No field of a stranger's record may swell the page. */
function bounded(_: string, value: unknown): unknown {
  if (typeof value === 'string') return clip(value, LONGEST_FIELD);
  return Array.isArray(value) ? value.slice(0, LONGEST_LIST) : value;
}

function shortRecord({ verification, ...record }: RunRecord): RunRecord {
  const short: RunRecord = {
    ...record,
    changes: { added: [], modified: [], deleted: [] },
    ignored: [],
    verification: verification && { ...verification, fixed: [], still_failing: [], newly_broken: [], failures: [] },
  };
  return JSON.parse(JSON.stringify(short, bounded));
}

function failedThatFit({ verification }: RunRecord, room: number): Some<FailedTest> {
  const all = failedTests(verification).map((test) => ({ ...test, id: clip(test.id, LONGEST_FIELD) }));
  const { items, total } = firstThatFit(all, room, ({ id, message }) => id.length + Math.min(message.length, 200));
  const share = fairShare(
    items.map(({ message }) => message.length),
    room,
  );
  return { items: items.map((test) => ({ ...test, message: clip(withoutColours(test.message), share) })), total };
}

/** All that the page shows of a run, which gets this `share` of the room. A damaged file costs only its own part. */
export function pageRun(folder: RunFolder, record: RunRecord, share: number): PageRun {
  const room = (part: keyof typeof ROOM): number => Math.min(ROOM[part].one, Math.ceil(ROOM[part].all * share));
  const problems = new Set<string>();
  const attempt = <T>(read: () => T, otherwise: T): T => {
    try {
      return read();
    } catch (error) {
      problems.add(`Part of this run cannot be shown: ${messageOf(error).replaceAll(folder.dir, record.id)}.`);
      return otherwise;
    }
  };
  const fixed = (record.verification?.fixed ?? []).map((id) => clip(id, LONGEST_FIELD));
  return {
    record: shortRecord(record),
    failed: failedThatFit(record, room('tests')),
    notRun: testsNotRun(record.verification),
    fixed: firstThatFit(fixed, room('tests') / 4, ({ length }) => length),
    lastOutput: attempt(() => readLastOutput(folder, record), []),
    changed: attempt(() => readChanges(folder, record, room('changes')), { files: NOTHING, ignored: NOTHING }),
    rounds: attempt(() => readRoundChanges(folder, record, room('rounds')), []),
    logs: attempt(() => readLogs(folder, room('logs')), []),
    turns: attempt(() => (record.usage ? readTurns(folder, room('turns')) : NOTHING), NOTHING),
    conversations: attempt(() => readConversations(folder, room('transcript')), []),
    problems: [...problems],
  };
}
