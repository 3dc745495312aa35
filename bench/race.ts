import { spawnSync } from 'node:child_process';
import { median } from '../src/stats/basics.js';

export interface Contender {
  argv: string[];
  cwd?: string;
  input?: string;
}

/** Times a whole process, in milliseconds. One that fails has measured nothing. */
export function time({ argv: [program = '', ...args], cwd, input }: Contender): { ms: number; stdout: string } {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, input, encoding: 'utf8', maxBuffer: 2 ** 28 });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`);
  return { ms: performance.now() - start, stdout };
}

const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';

/** For a contender that is Node. */
export function timeAndPeak({ argv: [node = '', ...args], cwd }: Contender): { ms: number; mib: number } {
  const { ms, stdout } = time({ argv: [node, '--import', REPORT_PEAK, ...args], cwd });
  return { ms, mib: Number(stdout.trim().split('\n').at(-1)) / 1024 };
}

/** The median time of each contender. They take turns, in a changing order, after warming up. */
export function race<Name extends string>(
  contenders: Record<Name, Contender>,
  laps: number,
  warmUps = 2,
): Record<Name, number> {
  const entries = Object.entries<Contender>(contenders).map(([name, contender]) => ({
    name,
    contender,
    times: [] as number[],
  }));
  for (let lap = -warmUps; lap < laps; lap++) {
    for (const { contender, times } of lap % 2 === 0 ? entries : entries.toReversed()) {
      // Or one contender would pay for writing the other's files to disk.
      spawnSync('sync');
      const { ms } = time(contender);
      if (lap >= 0) times.push(ms);
    }
  }
  return Object.fromEntries(entries.map(({ name, times }) => [name, median(times)])) as Record<Name, number>;
}
