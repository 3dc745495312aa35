import type { Scope } from '../core/scope.js';
import type { Session } from '../sandbox/session.js';
import type { Gateway, GatewayOptions } from './types.js';

export type { Gateway, GatewayOptions } from './types.js';

export function openGateway(_scope: Scope, _session: Session, _options: GatewayOptions): Promise<Gateway> {
  throw new Error('the gateway is being written');
}
