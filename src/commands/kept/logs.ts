import { setTimeout as sleep } from 'node:timers/promises';
import type { Parsed } from '../../context/options.js';
import { findStore } from '../../context/settings.js';
import { usageError } from '../../core/errors.js';
import { FILES, type RunFolder } from '../../evidence/store/folder.js';
import { LogFollower } from '../../evidence/store/log-follower.js';
import { findRun } from '../../evidence/store/runs.js';
import type { LOGS } from '../../options/commands/kept.js';

const POLL_MS = 100;
const LOG_FILES = { stdout: FILES.stdout, stderr: FILES.stderr, tests: FILES.testLog };

export type LogName = keyof typeof LOG_FILES;

type Options = Parsed<typeof LOGS>;

export interface LogsResult {
  id: string;
  /** It is read as it is iterated. What is there already comes log by log, since their order was not recorded. */
  output: AsyncIterable<{ log: LogName; chunk: Buffer }>;
}

async function* readLogs(folder: RunFolder, { tests, follow, signal }: Options): LogsResult['output'] {
  const names: LogName[] = tests ? ['tests'] : ['stdout', 'stderr'];
  const followers = names.map((log) => ({ log, follower: new LogFollower(folder, LOG_FILES[log]) }));
  while (true) {
    // Asked first, so that what a run writes as it ends is still read.
    const goesOn = follow && folder.state() === 'running';
    for (const { log, follower } of followers) for (const chunk of follower.read()) yield { log, chunk };
    if (!goesOn) return;
    await sleep(POLL_MS);
    signal?.throwIfAborted();
  }
}

export function logs(options: Options): LogsResult {
  const folder = findRun(findStore(options), options.run);
  if (options.tests && folder.state() !== 'running' && !folder.has(FILES.testLog)) {
    const hint = `\`dogfood show ${folder.name}\` says how it ended.`;
    throw usageError('no_tests', `no tests were run on the work of ${folder.name}`, hint);
  }
  return { id: folder.name, output: readLogs(folder, options) };
}
