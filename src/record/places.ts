import { usageError } from '../core/errors.js';
import type { Design } from './suite.js';
import type { Slot, Task } from './trial.js';

// Which trials a suite has, and what its record and their runs are called.

export const SUITE_FILE = 'suite.json';
const MOST_TRIALS = 100_000;

/** A slot with its number, which is the same in every shard and every resume. */
export type Place = Slot & { number: number };

/** A run's id is its suite's, its place's number and, from the second attempt on, that number too. */
export function runIdFor(suite: string, number: number, attempt: number): string {
  return `${suite}-${number}${attempt > 1 ? `.${attempt}` : ''}`;
}

export function numberIn(runId: string): number {
  return Number(/-(\d+)(\.\d+)?$/.exec(runId)?.[1]);
}

export function isRunOf(suiteId: string, runId: string): boolean {
  return runId.startsWith(suiteId) && /^-\d+(\.\d+)?$/.test(runId.slice(suiteId.length));
}

/** Every fixture under every combination of the matrix. */
export function tasksOf(fixtures: readonly string[], { matrix, repeat }: Design): Task[] {
  const trials = Object.values(matrix).reduce((product, values) => product * values.length, fixtures.length * repeat);
  if (trials > MOST_TRIALS) {
    const hint = 'Lower --repeat, or make the matrix smaller.';
    throw usageError('bad_flag', `that makes ${trials} trials, and a suite has ${MOST_TRIALS} at most`, hint);
  }
  const combinations = Object.entries(matrix).reduce<Task['vars'][]>(
    (so, [key, values]) => so.flatMap((vars) => values.map((value) => ({ ...vars, [key]: value }))),
    [{}],
  );
  return fixtures.flatMap((fixture) => combinations.map((vars) => ({ fixture, vars })));
}

/**
 * This shard's trials, in the order in which they run. A task's repeats are dealt over the shards, so that no machine
 * gets all the slow ones; and every task runs once before any runs twice, so that a suite cut short is still even.
 */
export function placesOf(tasks: readonly Task[], { repeat, shard }: Design): Place[] {
  return tasks
    .flatMap((task, index) =>
      Array.from({ length: repeat }, (_, turn) => ({ ...task, repeat: turn + 1, number: index * repeat + turn + 1 })),
    )
    .filter(({ number }) => (number - 1) % shard.of === shard.index - 1)
    .sort((a, b) => a.repeat - b.repeat);
}

/** The place of a confirmation's trial, numbered on from the suite's own, so that its number alone says which it is. */
export function freshPlace(tasks: readonly Task[], { repeat }: Design, number: number): Place | undefined {
  const task = tasks[(number - 1) % tasks.length];
  const turn = Math.ceil(number / tasks.length);
  return task && turn > repeat ? { ...task, repeat: turn, number } : undefined;
}

/** `count` such places for every task. */
export function freshPlaces(tasks: readonly Task[], design: Design, count: number): Place[] {
  const first = tasks.length * design.repeat + 1;
  return Array.from(
    { length: tasks.length * count },
    (_, step) => freshPlace(tasks, design, first + step) ?? [],
  ).flat();
}
