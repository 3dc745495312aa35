import type { Readable } from 'node:stream';
import type { Process } from '../core/process.js';
import type { Isolation } from '../record/isolation.js';
import type { Images, Labels } from './images.js';

/** Where the engine listens, and which setting said so. */
export interface Endpoint {
  url: string;
  origin: string;
  tls?: { folder: string; verify: boolean };
}

export interface EngineInfo {
  name: 'docker' | 'podman';
  version: string;
  apiVersion: string;
  /** As Docker spells it: `amd64`, `arm64`. */
  arch: string;
  rootless: boolean;
  selinux: boolean;
  /** Whether a container gets a filter. Docker Desktop may give one only on request. */
  seccomp: 'always' | 'on-request' | 'never';
  /** Without them an engine accepts limits, and even reports them, but enforces none. */
  cgroups: boolean;
}

export type Mount =
  | { type: 'bind'; source: string; target: string; writable: boolean }
  /** Created on first use. `seeded` starts it with the image's own files at that path. */
  | { type: 'volume'; source: string; target: string; writable: boolean; seeded: boolean }
  | { type: 'tmpfs'; target: string; writable: boolean };

export type Network =
  /** `joinable` if another container is to share it. */
  { kind: 'none'; joinable?: boolean } | { kind: 'named'; name: string } | { kind: 'shared'; container: string };

/**
 * There is no way to ask for privileges, capabilities, host namespaces or devices:
 * every container gets none, an init process and no-new-privileges.
 */
export interface ContainerSpec {
  image: string;
  /** Replaces the image's entrypoint and command. */
  argv: string[];
  env: Record<string, string>;
  workdir: string;
  user: { uid: number; gid: number };
  labels: Labels;
  mounts: Mount[];
  readOnlyRoot: boolean;
  network: Network;
  stdin: 'closed' | 'open' | 'terminal';
  pids: number;
  memory: number;
  cpus?: number | undefined;
  /** A seccomp profile's file, and an unmasked /proc: what a sandbox inside the container needs. */
  nesting?: { seccompFile: string } | undefined;
}

export interface Container {
  id: string;
  isolation(): Promise<Isolation>;
  start(): Promise<Process>;
  exists(path: string): Promise<boolean>;
  /** Unpacks a tar archive of a volume's folder. `pack` is told what to call that folder in the archive. */
  upload(folder: string, pack: (name: string) => Readable): Promise<void>;
  download(path: string): Promise<Readable>;
}

export interface Resource {
  kind: 'container' | 'volume';
  id: string;
  labels: Labels;
}

export interface Engine {
  endpoint: Endpoint;
  images: Images;
  info(): Promise<EngineInfo>;
  /** Rejects with the code `folder_not_visible` if the engine cannot see the source of a bind mount. */
  create(spec: ContainerSpec): Promise<Container>;
  hasNetwork(name: string): Promise<boolean>;
  /** Containers first, then volumes. `label` is `key` or `key=value`. */
  list(label: string): Promise<Resource[]>;
  /** Kills a running container. Removing what is already gone succeeds. */
  remove(resource: Pick<Resource, 'kind' | 'id'>): Promise<void>;
  /** Drops every connection, so that the process can exit. */
  close(): void;
}
