import { Grid } from '../../record/suite/grid.js';
import type { SuiteRecord } from '../../record/suite/suite.js';
import { type Slot, taskKey } from '../../record/suite/trial.js';
import { compareSides } from '../../stats/compare.js';
import { allTrials } from './all.js';
import { fill, type Schedule } from './schedule.js';

/** The fresh trials that `side`, which is A or B, needs for the tasks that flipped between the two. */
function freshSlots(side: SuiteRecord, a: SuiteRecord, b: SuiteRecord): Slot[] {
  const { fixtures: flips = [], repeat = 0 } = compareSides(a, b)?.confirmation ?? {};
  const flipped = new Set(flips.map(taskKey));
  return Grid.of(side)
    .columns(side.repeat + 1, repeat)
    .filter((slot) => flipped.has(taskKey(slot)));
}

/** All trials, and then fresh ones of each task that flipped between the first side and another. */
export const confirmFlips: Schedule = {
  next(progress) {
    const [a, ...others] = progress.sides;
    const first = allTrials.next(progress);
    if (first !== 'done' || !a) return first;
    return fill(progress, (side) => (side === a ? others : [side]).flatMap((b) => freshSlots(side, a, b)));
  },
};
