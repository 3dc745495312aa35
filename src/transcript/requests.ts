import { FILES, type RunFolder } from '../evidence/store/folder.js';
import { readRecording } from '../gateway/recording/reader.js';
import {
  compareRequests,
  compareSetups,
  type Outline,
  outlineOf,
  type RequestDifference,
} from '../gateway/replay/compare.js';
import type { Trajectory } from '../record/model/trajectory.js';

/** How a request of one run differs from a request of another. */
export interface DifferingRequest extends RequestDifference {
  turns: { a: number; b: number };
}

function requestAt(folder: RunFolder, file: string, turn: number): Outline | undefined {
  for (const line of readRecording(folder.chunks(file))) {
    if (line.type === 'request' && line.turn === turn) return outlineOf(line);
  }
  return undefined;
}

/** The request at which a replay diverged, as `b`, against the recorded one. */
export function divergedRequest(folder: RunFolder): DifferingRequest | undefined {
  const { diverged_at: b, difference } = folder.record().replay ?? {};
  const a = difference?.part === 'fewer_requests' ? undefined : difference?.recorded_turn;
  if (!a || !b) return undefined;
  const [recorded, sent] = [requestAt(folder, FILES.replayed, a), requestAt(folder, FILES.recording, b)];
  const found = recorded && sent && compareRequests(recorded, sent);
  return found && { ...found, turns: { a, b } };
}

/** By content, since ids can be chosen, and used again. */
function replays(replay: RunFolder, original: RunFolder): boolean {
  if (!replay.has(FILES.replayed) || !original.has(FILES.recording)) return false;
  return replay.read(FILES.replayed).equals(original.read(FILES.recording));
}

interface Side {
  folder: RunFolder;
  trajectory: Trajectory;
}

/**
 * If one run replays the other, the request at which it diverged. Otherwise what their steps cannot show:
 * a difference in the tools or the parameters with which the main conversations begin.
 */
export function differingRequest(one: Side, other: Side): DifferingRequest | undefined {
  if (replays(other.folder, one.folder)) return divergedRequest(other.folder);
  if (replays(one.folder, other.folder)) {
    const found = divergedRequest(one.folder);
    return found && { ...found, a: found.b, b: found.a, turns: { a: found.turns.b, b: found.turns.a } };
  }
  const [a = 0, b = 0] = [one, other].map(({ trajectory }) => trajectory.steps[0]?.extra?.turn);
  const [left, right] = [requestAt(one.folder, FILES.recording, a), requestAt(other.folder, FILES.recording, b)];
  const found = left && right && compareSetups({ ...left, system: '' }, { ...right, system: '' });
  return found && { ...found, turns: { a, b } };
}
