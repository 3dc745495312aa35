import { FILES, type RunFolder } from '../evidence/store/folder.js';
import { readRecording } from '../gateway/recording/reader.js';
import { type Trajectory, trajectorySchema } from '../record/model/trajectory.js';
import { buildTrajectory } from './trajectory.js';

/** A run's transcript, even while it runs or after its launcher was killed. Undefined if nothing was recorded. */
export function readTrajectory(folder: RunFolder): Trajectory | undefined {
  if (folder.has(FILES.seal) && folder.has(FILES.trajectory))
    return folder.readJson(FILES.trajectory, trajectorySchema);
  if (!folder.has(FILES.recording)) return undefined;
  return buildTrajectory(folder.record(), readRecording(folder.chunks(FILES.recording)));
}
