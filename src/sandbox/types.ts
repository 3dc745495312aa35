import type { Duplex, Readable } from 'node:stream';
import type { Command, Process } from '../core/process.js';
import type { Scope } from '../core/scope.js';
import type { Isolation } from '../record/isolation.js';
import type { Limits } from '../record/plan.js';
import type { Scratch } from '../tree/scratch.js';
import type { SkipReason, Tree } from '../tree/tree.js';
import type { User } from '../tree/write.js';
import type { DoctorCheck } from './checks.js';

// All that the rest of dogfood knows about containers. A back end implements `Backend`, and nothing else.

export type { Command, Process };

export const WORKSPACE = '/workspace';
export const STATE = '/state';
export const HOME = '/home/dogfood';
/** Writable and empty in every sandbox, unless a shared folder takes the place. */
export const TEMPORARY_FOLDERS: readonly string[] = ['/tmp', HOME];
/** Where a sandbox finds its tunnel. It is fixed, so that a URL that the subject saved outlasts a resume. */
export const TUNNEL_ADDRESS = 'http://127.0.0.1:28417';

/** Stands in for root. Unlike 1000, it is unlikely to be somebody's account on the host. */
export const STAND_IN: User = { uid: 10001, gid: 10001 };

/** All that root gets: enough to install packages, add users and run servers, and too little to leave the container. */
export const ROOT_CAPABILITIES: readonly string[] = [
  'CHOWN',
  'DAC_OVERRIDE',
  'FOWNER',
  'FSETID',
  'KILL',
  'SETGID',
  'SETUID',
];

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

export function egressTo(network: string): Egress {
  return network === 'none' ? { kind: 'none' } : { kind: 'network', name: network };
}

/** A read-only folder that the back end keeps between commands. `id` is what `cacheFolder` returned. */
export interface CachedFolder {
  id: string;
  target: string;
}

/** There is no way to ask for root, capabilities, a writable image, host namespaces or devices. */
export interface SandboxSpec {
  role: 'subject' | 'verify' | 'relay' | 'probe';
  image: { id: string; volumes: string[] };
  /** Replaces the image's entrypoint and command. */
  argv: string[];
  env?: Record<string, string> | undefined;
  /** Default: `WORKSPACE`, if that is shared. */
  workdir?: string | undefined;
  sharedFolders?: SharedFolder[];
  /** More folders like `TEMPORARY_FOLDERS`. */
  temporary?: string[] | undefined;
  cached?: CachedFolder | undefined;
  /** Small read-only files, by their absolute path inside. */
  files?: Record<string, string | Buffer>;
  /** Default: none. */
  egress?: Egress | undefined;
  /** Lets it run Bubblewrap. */
  nested?: boolean;
  stdin?: 'closed' | 'open' | 'terminal';
  limits: Pick<Limits, 'pids' | 'memory' | 'cpus'>;
}

export function volumesOf({ volumes }: SandboxSpec['image']): string[] {
  return volumes.map((path) => path.replace(/(.)\/+$/, '$1'));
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

/** The files of an image or of a container. */
export interface ImageFiles {
  has(path: string): Promise<boolean>;
  /** A folder as a tar archive, in which each name starts with one more folder. */
  archive(folder: string, signal?: AbortSignal): Promise<Readable>;
}

export interface RootSpec extends Pick<SandboxSpec, 'role' | 'image' | 'cached' | 'egress' | 'limits'> {
  /** What `useNetwork` will ask for. A back end that cannot change networks then refuses before any work is done. */
  laterNetwork?: string | undefined;
}

/** A container with uid 0, `ROOT_CAPABILITIES` and a writable root. It shares no folder, and only waits for commands. */
export interface RootSandbox extends ImageFiles, Pick<Sandbox, 'id' | 'isolation' | 'discard'> {
  /** What a command leaves running goes on. Killing one is a `stop`. */
  exec(command: Command): Promise<Process>;
  /** Kills every process. The next command finds the files as they were. */
  stop(): Promise<void>;
  /** How its files differ from its image, by absolute path. */
  changedPaths(): Promise<{ changed: string[]; deleted: string[] }>;
  writtenSize(): Promise<number>;
  /** Gives it this network, or `none`, from now on. A tunnel stays. */
  useNetwork(name: string): Promise<void>;
}

export interface CacheRequest {
  /** Equal keys mean equal content. */
  key: string;
  /** Tells one project's folders from another's. */
  project: string;
  /** Any image that the back end has, should it need a container for the filling. */
  image: SandboxSpec['image'];
  /** Called only if there is no complete folder for the key. */
  content(): Promise<Tree>;
  signal?: AbortSignal | undefined;
}

/** Each edit of a subject leads to a new cached folder, so only a project's newest are kept. */
export const CACHED_FOR_A_PROJECT = 4;

export interface CachePruning {
  project: string;
  /** How many of the project's newest stay. */
  keep: number;
  dryRun?: boolean;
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
  /** The user accepts a higher pids limit than was asked, or none. */
  readonly allowsMorePids?: boolean;
  /** Only where room is limited. It fires once a sandbox has had to wait, which one that is kept ready could block. */
  readonly crowded?: AbortSignal;
  /** For `createSandbox` alone, which checks the result. */
  create(spec: SandboxSpec): Promise<Sandbox>;
  /** For `createRootSandbox` alone. */
  createRoot(spec: RootSpec): Promise<RootSandbox>;
  /** Nothing of the image is run. */
  readImage(scope: Scope, image: SandboxSpec['image']): Promise<ImageFiles>;
  /** Finds or fills a folder that outlasts the session. Nobody ever gets one that is half filled. */
  cacheFolder(request: CacheRequest): Promise<string>;
  openTunnel(scope: Scope, options: TunnelOptions): Promise<string>;
}

export interface SessionOptions {
  /** Hears of a push, and why a sandbox waits. */
  onProgress?: ((line: string) => void) | undefined;
  /** Ends such a wait. */
  signal?: AbortSignal | undefined;
}

/** What `doctor` gives a back end to test itself with. */
export interface Diagnosis extends SessionOptions, Pick<SandboxSpec, 'image' | 'limits'> {
  scratchRoot: string;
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
  openSession(scope: Scope, scratchRoot: string, options?: SessionOptions): Promise<Session>;
  /** Tests what must be set up before it can give a sandbox, such as rights and a registry. */
  diagnose?(scope: Scope, diagnosis: Diagnosis): Promise<DoctorCheck[]>;
  /** Those of every launcher, dead or alive. */
  listResources(): Promise<Resource[]>;
  removeResources(resources: Resource[]): Promise<void>;
  /** Removes a project's older cached folders, and any that a dead launcher left half filled, but none in use. */
  pruneCachedFolders(options: CachePruning): Promise<string[]>;
}
