import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** npm and terminals often deliver one Ctrl-C twice. */
const SAME_KEYPRESS_MS = 1000;

export class Interruption extends Error {
  readonly signal: (typeof SIGNALS)[number];

  constructor(signal: (typeof SIGNALS)[number]) {
    super(`stopped by ${signal}`);
    this.signal = signal;
  }

  get exitCode(): number {
    return 128 + constants.signals[this.signal];
  }
}

/** Aborts on the first signal. A later Ctrl-C exits at once, and leaves the containers to the reaper. */
export function watchSignals(): AbortSignal {
  const controller = new AbortController();
  let first = Infinity;
  for (const name of SIGNALS) {
    process.on(name, () => {
      const interruption = new Interruption(name);
      if (name === 'SIGINT' && Date.now() - first > SAME_KEYPRESS_MS) process.exit(interruption.exitCode);
      first = Math.min(first, Date.now());
      controller.abort(interruption);
    });
  }
  return controller.signal;
}
