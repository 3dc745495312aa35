import type { Readable, Writable } from 'node:stream';

export interface Exit {
  code: number;
  /** True also when only a child was killed. */
  outOfMemory: boolean;
}

/** The exit code after SIGKILL. */
export const KILLED = 137;

/** Whether SIGKILL or SIGTERM ended it. */
export function wasKilled({ code }: Exit): boolean {
  return code === KILLED || code === 143;
}

/** The main process of a started container. */
export interface Process {
  stdin: Writable;
  /** Read both to their end, or the process blocks. With a terminal, everything comes on stdout. */
  stdout: Readable;
  stderr: Readable;
  /** Settles once the container is confirmed dead. Rejects if the engine is lost, or if someone else stopped it. */
  exited: Promise<Exit>;
  /** Kills the whole process tree. */
  kill(): Promise<void>;
  resize(columns: number, rows: number): Promise<void>;
  /** How many processes and threads there are, where the engine can tell. */
  countPids(): Promise<number | undefined>;
}

/** A process to start in a container that is already running. */
export interface Command {
  argv: string[];
  env?: Record<string, string> | undefined;
  /** Default: `/`. */
  workdir?: string | undefined;
  /** As a Dockerfile's `USER` spells it. Default: the container's own. */
  user?: string | undefined;
  stdin?: 'closed' | 'open' | 'terminal' | undefined;
}
