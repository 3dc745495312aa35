import { freshPlaces, tasksOf } from '../record/places.js';
import type { SuiteRecord } from '../record/suite.js';
import { taskKey } from '../record/trial.js';
import { compareSides } from '../stats/compare.js';
import type { SuitePlan } from './plan.js';

/** The fresh trials that a suite needs, given both suites of its comparison, once these have all their own. */
export function confirmationTrials(plan: SuitePlan, own: SuiteRecord, both: SuiteRecord[]): SuitePlan['trials'] {
  const [a, b] = both;
  if (!a || !b || !own.confirmation || both.some(({ runs, planned }) => runs.length < planned)) return [];
  const { fixtures: flips = [], repeat = 0 } = compareSides(a, b)?.confirmation ?? {};
  const flipped = new Set(flips.map(taskKey));
  const wanted = new Map(plan.trials.map((trial) => [taskKey(trial.place), trial]));
  const names = own.fixtures.map(({ name }) => name);
  return freshPlaces(tasksOf(names, own), own, repeat).flatMap((place) => {
    const trial = flipped.has(taskKey(place)) && wanted.get(taskKey(place));
    return trial ? { ...trial, place } : [];
  });
}
