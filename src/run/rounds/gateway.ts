import type { Scope } from '../../core/scope.js';
import { FILES } from '../../evidence/store/folder.js';
import type { Gateway } from '../../gateway/types.js';
import { isGatewayEvent } from '../../record/usage.js';
import type { ActiveRun } from '../recorder.js';

export function readCanary({ folder }: ActiveRun): string | undefined {
  return folder.has(FILES.canary) ? folder.read(FILES.canary).toString() : undefined;
}

/** Opens the gateway, if the run has a model or allowed hosts. What it saw goes into the record when the scope closes. */
export async function openTraffic(scope: Scope, run: ActiveRun): Promise<Gateway | undefined> {
  const { launcher, grants, folder, hooks, record } = run;
  const { allowHosts, masker, project } = launcher.setup;
  if (!grants.model && allowHosts.length === 0) return undefined;
  const { openGateway } = await import('../../gateway/gateway.js');
  let gateway: Gateway | undefined;
  // Deferred first, so that it runs after the gateway has closed and recorded its last turn.
  scope.defer(() => {
    if (!gateway) return;
    const { usage, hosts, warnings, canaryLeaked } = gateway.summary();
    Object.assign(record, { usage, hosts });
    for (const warning of warnings) run.warn(warning);
    if (canaryLeaked) run.leaks.push('the traffic to the model');
  });
  gateway = await openGateway(scope, launcher.session, {
    model: grants.model,
    allowHosts,
    relayImage: project.model?.relay_image,
    masker,
    canary: readCanary(run),
    trafficFile: project.model?.keep_traffic ? folder.path(FILES.traffic) : undefined,
    earlier: [...folder.events()].filter(isGatewayEvent),
    onEvent: (event) => run.emit(event),
    onProgress: hooks.onProgress,
    signal: hooks.signal,
  });
  return gateway;
}
