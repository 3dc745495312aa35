import type { Network, Process } from '../engine/types.js';
import type { Isolation } from '../record/isolation.js';
import type { Limits } from '../record/plan.js';
import type { SkipReason } from '../tree/tree.js';

export const WORKSPACE = '/workspace';
export const STATE = '/state';
export const HOME = '/home/dogfood';

/** A host folder that a container works on. It may be mounted or copied: only `send` and `fetch` make sure. */
export interface SharedFolder {
  host: string;
  target: string;
  writable: boolean;
  /** Paths inside it that the container must not see. */
  hide?: string[];
}

export interface SandboxSpec {
  /** What the container is for; it becomes a label. */
  role: 'subject' | 'verify' | 'relay' | 'probe';
  image: { id: string; volumes: string[] };
  argv: string[];
  env?: Record<string, string>;
  sharedFolders?: SharedFolder[];
  /** Small read-only files, by their absolute path inside. */
  files?: Record<string, string | Buffer>;
  network?: Network;
  nested?: boolean;
  stdin?: 'closed' | 'open' | 'terminal';
  limits: Pick<Limits, 'pids' | 'memory' | 'cpus'>;
}

/** How a container gets at its shared folders. */
export interface Transfer {
  /** Makes what the shared folders hold now visible inside. Call it once, before or after the start. */
  send(): Promise<void>;
  /** After the exit: brings back what the container left in a share. Returns what could not travel. */
  fetch(target: string): Promise<Map<string, SkipReason>>;
  /** The space that the writable shared folders take now. Counting stops past `enough`. */
  measure(enough: number, signal: AbortSignal): Promise<number>;
}

/** A hardened container, created and checked but not yet started. */
export interface Sandbox extends Transfer {
  id: string;
  isolation: Isolation;
  transport: 'bind' | 'copy';
  start(): Promise<Process>;
  /** Kills and removes it. This never fails and need not be awaited: the session waits for it when it closes. */
  discard(): Promise<void>;
}
