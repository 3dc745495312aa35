import type { Scope } from '../src/core/async/scope.js';
import type { RunEvent } from '../src/record/run/events.js';
import { median } from '../src/stats/basics.js';
import { Ground, TASKQUEUE } from './ground.js';
import { time, timeAndPeak } from './race.js';

export const GROWTH: Record<string, (scope: Scope) => void> = {
  files(scope) {
    const ground = new Ground(scope);
    for (const files of [10_000, 100_000]) {
      const run = ground.dogfood('run', '--fixture', ground.fixture(files));
      const laps = Array.from({ length: 4 }, () => timeAndPeak(run)).slice(1);
      const [ms, mib] = [median(laps.map((lap) => lap.ms)), median(laps.map((lap) => lap.mib))];
      console.log(`a fixture of ${files} files (median of 3): ${ms.toFixed(0)} ms, ${mib.toFixed(0)} MiB at the peak`);
    }
  },
  rounds(scope) {
    // The workspace keeps its size, so that only the number of earlier rounds differs.
    const ground = new Ground(scope, { command: ['sh', '-c', 'echo {round} > round.txt'] });
    const verify = ['--verify', 'grep -qx 205 round.txt'];
    const { stdout } = time(
      ground.dogfood('run', '--fixture', TASKQUEUE, '--rounds', '205', ...verify, '--output', 'jsonl'),
    );
    const events = stdout
      .trim()
      .split('\n')
      .map((line): RunEvent => JSON.parse(line));
    const ends = events.filter(({ type }) => type === 'round.finished').map((event) => Date.parse(event.time));
    const lengths = ends.map((end, index) => end - (ends[index - 1] ?? end));
    for (const round of [10, 200]) {
      console.log(
        `a whole round, around round ${round} (median of 11): ${median(lengths.slice(round - 6, round + 5))} ms`,
      );
    }
  },
};
