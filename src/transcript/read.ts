import { FILES, type RunFolder } from '../evidence/store/folder.js';
import { type Trajectory, trajectorySchema } from '../record/trajectory.js';

/** A run's transcript. Undefined if the run had no model, or was not recorded. */
export function readTrajectory(folder: RunFolder): Trajectory | undefined {
  return folder.has(FILES.trajectory) ? folder.readJson(FILES.trajectory, trajectorySchema) : undefined;
}
