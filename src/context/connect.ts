import { existsSync, realpathSync } from 'node:fs';
import type { Project } from '../config/project.js';
import type { Scope } from '../core/async/scope.js';
import { isWithin } from '../core/disk/names.js';
import { usageError } from '../core/errors.js';
import { connectEngine } from '../engine/connect.js';
import { findEndpoint } from '../engine/endpoint.js';
import type { Images } from '../engine/images.js';
import type { BackendName } from '../options/values.js';
import { dockerBackend } from '../sandbox/docker/backend.js';
import type { Backend } from '../sandbox/types.js';

// The only file above the sandbox and image interfaces that knows what implements them.

export interface Connection {
  images: Images;
  backend: Backend;
}

/** Nothing is sent until one of the two is asked something. */
export function connect(scope: Scope, sandbox?: Project['sandbox']): Connection {
  const engine = connectEngine(scope);
  return { images: engine.images, backend: dockerBackend(engine, sandbox?.transport ?? 'auto') };
}

/** The same, with the back end that the user chose. Images are built with Docker for either. */
export async function connectBackend(
  scope: Scope,
  { backend, project }: { backend: BackendName; project: Project },
): Promise<Connection> {
  const { images, backend: builder } = connect(scope, project.sandbox);
  if (backend === 'docker') return { images, backend: builder };
  const { kubernetesBackend } = await import('../sandbox/kubernetes/backend.js');
  return { images, backend: kubernetesBackend({ config: project.kubernetes, images, builder }) };
}

/** Whoever can reach the engine's socket owns the host, so a folder that holds it is never shared. */
export function refuseEngineSocket(folder: string): void {
  const sockets = [findEndpoint().url.replace('unix://', ''), '/var/run/docker.sock'].filter(existsSync);
  if (!sockets.some((socket) => isWithin(folder, realpathSync(socket)))) return;
  throw usageError('bad_folder', `${folder} holds the engine's socket`, "Name the project's own folder.");
}
