import type { V1Pod } from '@kubernetes/client-node';
import { type ReaperOrders, sweepUntilQuiet } from '../reaper.js';
import { Cluster } from './api/cluster.js';
import { podsOf } from './pod/pods.js';

export interface PodReaperOrders extends ReaperOrders {
  context: string;
  namespace: string;
}

const orders: PodReaperOrders = JSON.parse(process.argv[2] ?? '');
const cluster = new Cluster(orders);

void sweepUntilQuiet(orders, async () => {
  const { items } = await cluster.request<{ items: V1Pod[] }>('GET', podsOf(cluster, orders.session));
  const pods = items.map(({ metadata }) => `${cluster.pods}/${metadata?.name}`);
  const leases = items
    .flatMap(({ metadata }) => metadata?.ownerReferences ?? [])
    .map(({ name }) => `${cluster.jobs}/${name}`);
  await Promise.all([...new Set([...pods, ...leases])].map((path) => cluster.remove(path)));
  return items.length;
});
