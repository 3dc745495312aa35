import { setTimeout } from 'node:timers/promises';
import { ignore, withScope } from '../../core/scope.js';
import { connectEngine } from '../../engine/connect.js';
import type { Engine } from '../../engine/types.js';
import { removeTree } from '../../tree/remove.js';
import { LABEL } from '../labels.js';
import type { ReaperOrders } from '../reaper.js';
import { removeAll } from './removal.js';

/** A container that the launcher had just asked for can appear after its death. */
const QUIET_MS = 3000;
/** How long to wait for an engine that is down. After that, the leftovers are for `dogfood clean`. */
const PATIENCE_MS = 5 * 60_000;

async function sweep(engine: Engine, session: string): Promise<number> {
  const left = await engine.list(`${LABEL.session}=${session}`);
  await removeAll(engine, left);
  return left.length;
}

async function reap({ endpoint, session, scratch }: ReaperOrders): Promise<void> {
  await withScope(async (scope) => {
    const engine = connectEngine(scope, endpoint);
    const deadline = Date.now() + PATIENCE_MS;
    for (let quietSince = Date.now(); Date.now() < Math.min(quietSince + QUIET_MS, deadline); ) {
      const found = await sweep(engine, session).catch(ignore);
      if (found !== 0) quietSince = Date.now();
      await removeTree(scratch).catch(ignore);
      await setTimeout(found === undefined ? 1000 : 150);
    }
  });
}

void reap(JSON.parse(process.argv[2] ?? ''));
