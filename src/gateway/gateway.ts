import type { Scope } from '../core/async/scope.js';
import { type Session, TUNNEL_ADDRESS } from '../sandbox/types.js';
import { openService } from './service.js';
import type { Gateway, GatewayOptions } from './types.js';

export type { Gateway, GatewayOptions } from './types.js';

/** Gives a sandbox with no network one way out: a tunnel to this process, where the key and every decision stay. */
export async function openGateway(scope: Scope, session: Session, options: GatewayOptions): Promise<Gateway> {
  const { accept, fail, ...service } = openService(scope, options, { address: TUNNEL_ADDRESS });
  const tunnel = await session.openTunnel(scope, { ...options, accept, fail });
  return { ...service, egress: { kind: 'gateway', tunnel } };
}
