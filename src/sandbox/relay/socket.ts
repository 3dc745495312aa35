import { once } from 'node:events';
import { chmodSync, closeSync, openSync } from 'node:fs';
import { createServer } from 'node:net';
import type { Scope } from '../../core/async/scope.js';
import type { TunnelOptions } from '../types.js';

export const SOCKET_NAME = 'gateway.sock';

/**
 * Listens on a Unix socket in `folder`, which is several times quicker than a container's stdin and stdout.
 * Returns false where that cannot be done. Whether the relay can reach it, only the relay can tell.
 */
export async function listenIn(scope: Scope, folder: string, accept: TunnelOptions['accept']): Promise<boolean> {
  const fd = openSync(folder, 'r');
  scope.defer(() => closeSync(fd));
  // A socket's path may have only 107 bytes. This one exists on Linux alone, as does a kernel shared with containers.
  const path = `/proc/self/fd/${fd}/${SOCKET_NAME}`;
  const server = createServer({ allowHalfOpen: true }, accept);
  try {
    await once(server.listen({ path, backlog: 4096 }), 'listening');
  } catch {
    return false;
  }
  scope.defer(() => void server.close());
  // The relay may be another user. The scratch folder above keeps everybody else out.
  chmodSync(path, 0o666);
  return true;
}
