import type { Duplex } from 'node:stream';
import type { Process } from '../core/process.js';
import type { Scope } from '../core/scope.js';
import type { Isolation } from '../record/isolation.js';
import type { Limits } from '../record/plan.js';
import type { Scratch } from '../tree/scratch.js';
import type { SkipReason, Tree } from '../tree/tree.js';
import type { User } from '../tree/write.js';

// All that the rest of dogfood knows about containers. A back end implements `Backend`, and nothing else.

export type { Process };

export const WORKSPACE = '/workspace';
export const STATE = '/state';
export const HOME = '/home/dogfood';
/** Writable and empty in every sandbox, unless a shared folder takes the place. */
export const TEMPORARY_FOLDERS: readonly string[] = ['/tmp', HOME];
/** Where a sandbox finds its tunnel. It is fixed, so that a URL that the subject saved outlasts a resume. */
export const TUNNEL_ADDRESS = 'http://127.0.0.1:28417';

/** A host folder that a sandbox works on. It may be mounted or copied: only `send` and `fetch` make sure. */
export interface SharedFolder {
  host: string;
  target: string;
  writable: boolean;
  /** Paths inside it that the sandbox must not see. */
  hide?: string[];
}

/** A sandbox's way out. `tunnel` is what `openTunnel` returned. */
export type Egress = { kind: 'none' } | { kind: 'gateway'; tunnel: string } | { kind: 'network'; name: string };

/** There is no way to ask for root, capabilities, a writable image, host namespaces or devices. */
export interface SandboxSpec {
  role: 'subject' | 'verify' | 'relay' | 'probe';
  image: { id: string; volumes: string[] };
  /** Replaces the image's entrypoint and command. */
  argv: string[];
  env?: Record<string, string>;
  sharedFolders?: SharedFolder[];
  /** Small read-only files, by their absolute path inside. */
  files?: Record<string, string | Buffer>;
  /** Default: none. */
  egress?: Egress;
  /** Lets it run Bubblewrap. */
  nested?: boolean;
  stdin?: 'closed' | 'open' | 'terminal';
  limits: Pick<Limits, 'pids' | 'memory' | 'cpus'>;
}

/** How a sandbox gets at its shared folders. */
export interface Transfer {
  /** Makes what the folders hold now visible inside. Call it once, before or after the start. */
  send(): Promise<void>;
  /**
   * After the exit: brings back what the sandbox left in a folder, and returns what could not travel.
   * If it worked on a copy, `receive` gets the changes, in place of their being written to the folder.
   */
  fetch(target: string, receive?: (sent: Tree, left: Tree) => Promise<void>): Promise<Map<string, SkipReason>>;
  /** The space that the writable folders take now. Counting stops past `enough`. */
  measure(enough: number, signal: AbortSignal): Promise<number>;
}

/** A container that is created, and not yet started. */
export interface Sandbox extends Transfer {
  id: string;
  /** What the back end enforces on it, which may be less than was asked. */
  isolation: Isolation;
  transport: 'bind' | 'copy';
  start(): Promise<Process>;
  /** Kills and removes it. This never fails and need not be awaited: the session waits for it when it closes. */
  discard(): Promise<void>;
}

export interface TunnelOptions {
  /** Gets each connection that a sandbox makes to `TUNNEL_ADDRESS`. */
  accept(connection: Duplex): void;
  /** Called if the tunnel breaks while it is needed. */
  fail(error: unknown): void;
  /** An image with Node, for the container at the far end. */
  relayImage?: string | undefined;
  onProgress?: ((line: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** Owns the sandboxes and scratch folders of one command. None outlives it, even if the launcher is killed. */
export interface Session {
  /** Who the sandboxes run as. */
  readonly user: User;
  /** Who must be given the files that we write for a sandbox, when that is not us. */
  readonly owner: User | undefined;
  readonly scratch: Scratch;
  /** For `createSandbox` alone, which checks the result. */
  create(spec: SandboxSpec): Promise<Sandbox>;
  openTunnel(scope: Scope, options: TunnelOptions): Promise<string>;
}

export interface BackendInfo {
  name: string;
  version: string;
  apiVersion: string;
  /** What is special about it, such as `rootless`. */
  features: string[];
}

/** Something that a session made. `owner` names its launcher, as core/owner.ts does. */
export interface Resource {
  kind: 'container' | 'volume';
  id: string;
  owner: string;
}

export interface Backend {
  /** Where it is and which setting said so, for people to read. */
  readonly location: string;
  describe(): Promise<BackendInfo>;
  /** Whether there is a network of that name that a sandbox may use. */
  hasNetwork(name: string): Promise<boolean>;
  openSession(scope: Scope, scratchRoot: string): Promise<Session>;
  /** Those of every launcher, dead or alive. */
  listResources(): Promise<Resource[]>;
  removeResources(resources: Resource[]): Promise<void>;
}
