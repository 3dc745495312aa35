import type { Scope } from '../core/scope.js';
import type { Session } from '../sandbox/docker/session.js';
import { relayImages } from '../sandbox/relay/image.js';
import { RELAY_ADDRESS, startRelay } from '../sandbox/relay/relay.js';
import { openService } from './service.js';
import type { Gateway, GatewayOptions } from './types.js';

export type { Gateway, GatewayOptions } from './types.js';

/**
 * Gives a container with no network one way out. The subject shares the loopback of a relay container,
 * which carries each connection to this process; the key and every decision stay here.
 */
export async function openGateway(scope: Scope, session: Session, options: GatewayOptions): Promise<Gateway> {
  const { accept, fail, ...service } = openService(scope, options, { address: RELAY_ADDRESS });
  const images = relayImages(session.engine, options);
  const container = await startRelay(scope, session, images, { accept, fail, signal: options.signal });
  return { ...service, network: { kind: 'shared', container } };
}
