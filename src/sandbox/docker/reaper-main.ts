import { withScope } from '../../core/async/scope.js';
import { connectEngine } from '../../engine/connect.js';
import type { Endpoint } from '../../engine/types.js';
import { LABEL } from '../labels.js';
import { type ReaperOrders, sweepUntilQuiet } from '../reaper.js';
import { removeAll } from './removal.js';

export interface DockerReaperOrders extends ReaperOrders {
  endpoint: Endpoint;
}

const orders: DockerReaperOrders = JSON.parse(process.argv[2] ?? '');

void withScope((scope) => {
  const engine = connectEngine(scope, orders.endpoint);
  return sweepUntilQuiet(orders, async () => {
    const left = await engine.list(`${LABEL.session}=${orders.session}`);
    await removeAll(engine, left);
    return left.length;
  });
});
