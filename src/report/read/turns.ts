import { FILES, type RunFolder } from '../../evidence/store/folder.js';
import type { Turn } from '../../record/model/usage.js';
import { refuseIfHuge } from './folder.js';
import { firstThatFit, type Some } from './room.js';

const ROW_SIZE = 40;

type Tokens = number | null;

/** A row rather than an object, as a page can have 100,000 of them. `fault` is empty for a turn that was answered. */
export type TurnRow = [input: Tokens, cached: Tokens, output: Tokens, ms: number, rollover: boolean, fault: string];

function faultOf({ status, outcome = 'ok' }: Turn): string {
  if (status !== null && status >= 400) return `HTTP ${status}`;
  return outcome === 'ok' ? '' : outcome;
}

export function readTurns(folder: RunFolder, room: number): Some<TurnRow> {
  refuseIfHuge(folder, FILES.events);
  const rows: TurnRow[] = [];
  for (const turn of folder.events()) {
    if (turn.type !== 'model.turn') continue;
    rows.push([
      turn.input_tokens,
      turn.cached_tokens,
      turn.output_tokens,
      turn.latency_ms,
      turn.rollover,
      faultOf(turn),
    ]);
  }
  return firstThatFit(rows, room, () => ROW_SIZE);
}
