import type { TaskOptions } from '../../context/options.js';
import { sha256 } from '../../core/digest.js';
import { trustError, usageError } from '../../core/errors.js';
import { sealedFile, sealedRecord } from '../../evidence/seal/sealed-record.js';
import { FILES, type RunFolder } from '../../evidence/store/folder.js';
import { inUse } from '../../evidence/store/lock.js';
import { type Recorded, readRecording } from '../../gateway/recording/reader.js';
import { bytesOf, exchangesIn } from '../../gateway/replay/exchanges.js';
import type { Note } from '../../record/common.js';
import type { Plan } from '../../record/run/plan.js';
import type { RunRecord } from '../../record/run/run.js';
import { ranToItsEnd } from '../../record/suite/trial.js';
import type { Task } from './task.js';

const AGAIN = 'Record it again: run the task without --replay.';

function refusal(folder: RunFolder, why: string, hint = AGAIN): Error {
  return usageError('not_replayable', `${folder.name} cannot be replayed: ${why}`, hint);
}

function notAsSealed(folder: RunFolder, file: string): Error {
  const message = `the seal of ${folder.name} is broken: ${file} is missing or was changed`;
  const hint =
    'Restore the folder from a copy, or record the run again. In git, mark its files -text in .gitattributes.';
  return trustError('broken_seal', message, hint);
}

/** The record of a run that went to its end, with a model and with no fault of ours or the provider's. */
function readWholeRun(folder: RunFolder): RunRecord {
  const resume = `Finish it with \`dogfood resume ${folder.argument}\`, or record it again.`;
  if (folder.state() === 'running') throw inUse(folder.dir);
  if (!folder.has(FILES.seal)) throw refusal(folder, `it has no ${FILES.seal}, so it was cut short`, resume);
  const record = sealedRecord(folder);
  if (!record) throw notAsSealed(folder, FILES.record);
  if (!ranToItsEnd(record)) throw refusal(folder, 'it was cut short', resume);
  if (record.verdict === 'error') throw refusal(folder, `it ended in an error: ${record.reasons[0]?.message}`, resume);
  if (record.usage) return record;
  throw refusal(folder, 'no model was asked through the gateway', 'Set [model] in dogfood.toml, and record it again.');
}

function readSealedRecording(folder: RunFolder): Buffer {
  const bytes = sealedFile(folder, FILES.recording);
  if (bytes) return bytes;
  if (folder.has(FILES.recording) || folder.has(FILES.trajectory)) throw notAsSealed(folder, FILES.recording);
  const why = 'it has no recording: that was turned off, or the dogfood that ran it kept none';
  throw refusal(folder, why, 'Record it again, without record = false under [model].');
}

/** What keeps a recording from answering all that its run asked, if anything does. */
function findGap({ rounds }: RunRecord, lines: Recorded[]): string | undefined {
  const cut = lines.find((line) => line.type === 'cut');
  if (cut) return `its recording was cut short at turn ${cut.turn}, where it reached the size limit`;
  const exchanges = exchangesIn(lines);
  const unusable = exchanges.find(({ reply }) => reply && !bytesOf(reply));
  if (unusable) return `the reply of turn ${unusable.request.turn} is damaged, or was too large or held a key`;
  const replies = (round: number): number => exchanges.filter(({ reply }) => reply?.round === round).length;
  const short = rounds.find(({ round, usage }) => replies(round) < (usage?.requests ?? 0));
  return short && `its recording lacks replies of round ${short.round}: it was cut short, or turned off for a time`;
}

/** Flags of the recorded run that were not given again. The replay then differs through no fault of the build. */
function forgottenFlags({ id, prompt, rounds }: RunRecord, plan: Plan): Note[] {
  const notes: (Note | false)[] = [
    rounds.length > plan.rounds.max && {
      code: 'fewer_rounds',
      message: `${id} took ${rounds.length} rounds, and this replay may take only ${plan.rounds.max}`,
      hint: 'Give the --rounds that it was recorded with.',
    },
    prompt !== plan.prompt && {
      code: 'prompt_changed',
      message: `the task's prompt is not the one that ${id} was recorded with`,
      hint: 'Unless you mean to change it, give the same --prompt or --prompt-file again.',
    },
  ];
  return notes.filter((note) => note !== false);
}

/**
 * Makes a task replay a kept run, or refuses. The folder may be a stranger's: only its record and its recording are
 * read, both must be as they were sealed, and no setting or grant is taken from either.
 */
export function withReplay<T extends Task>(task: T, folder: RunFolder, options: TaskOptions): T {
  const record = readWholeRun(folder);
  const bytes = readSealedRecording(folder);
  const gap = findGap(record, [...readRecording([bytes])]);
  if (gap) throw refusal(folder, gap);
  const digest = sha256(bytes);
  const stopped_rounds = record.rounds.filter(({ stop }) => stop !== 'exited').map(({ round }) => round);
  const { onDivergence: on_divergence = 'continue' } = options;
  const replay = { of: record.id, on_divergence, fixture_digest: record.fixture.digest, stopped_rounds };
  // It is read again when the run starts, so that a suite does not hold all its recordings in memory.
  const readRecordingAgain = (): Buffer => {
    const again = folder.read(FILES.recording);
    if (sha256(again) !== digest) throw notAsSealed(folder, FILES.recording);
    return again;
  };
  const warnings = [...task.warnings, ...forgottenFlags(record, task.plan)];
  return { ...task, plan: { ...task.plan, replay }, warnings, recordingToReplay: readRecordingAgain };
}
