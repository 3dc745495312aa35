import { writeJson } from '../../core/disk/files.js';
import { errnoOf, messageOf } from '../../core/errors.js';
import { FILES } from '../../evidence/store/folder.js';
import { readTrajectory } from '../../transcript/read.js';
import type { RunContext } from '../open.js';

/** Writes the transcript of all rounds so far, if the gateway recorded them. */
export function writeTranscript({ folder, recorder }: RunContext): void {
  if (!folder.has(FILES.recording)) return;
  try {
    writeJson(folder.path(FILES.trajectory), readTrajectory(folder));
  } catch (error) {
    // The subject chose what was recorded, and must not be able to keep its run from being sealed.
    if (errnoOf(error)?.match(/^E[A-Z]+$/)) throw error;
    recorder.warn({ code: 'no_transcript', message: `the transcript could not be written: ${messageOf(error)}` });
  }
}
