import type { V1ContainerStatus, V1Pod, V1PodCondition } from '@kubernetes/client-node';
import { brokenError, type DogfoodError } from '../../../core/errors.js';
import { printable } from '../../../core/text/format.js';

const AGAIN = "Run again: this is the cluster's doing, not the subject's.";
const PULL_FAILED = /^(ErrImage|ImagePullBackOff|InvalidImageName)/;
/** The kubelet limits how many pulls start at once, and tries the others again. */
const PULL_DELAYED = /pull QPS exceeded/;
/** After its reason, the scheduler says what else it tried, which a user cannot act on. */
const SCHEDULER_NOTES = / (no new claims to deallocate|preemption:).*/;
const NODE_LOST = /^DeletionBy(TaintManager|PodGC)$/;

function condition(pod: V1Pod, type: string, status: 'True' | 'False'): V1PodCondition | undefined {
  return pod.status?.conditions?.find((one) => one.type === type && one.status === status);
}

function explained({ reason, message }: { reason?: string; message?: string }): string {
  return printable([reason, message?.trim()].filter(Boolean).join(': '));
}

export function containerStatus(pod: V1Pod, container: 'helper' | 'sandbox'): V1ContainerStatus | undefined {
  return pod.status?.containerStatuses?.find(({ name }) => name === container);
}

export function isRunning(pod: V1Pod): boolean {
  return Boolean(containerStatus(pod, 'helper')?.state?.running && containerStatus(pod, 'sandbox')?.state?.running);
}

/** Why no node has taken the pod yet. */
export function waitingReason(pod: V1Pod): string | undefined {
  const unscheduled = condition(pod, 'PodScheduled', 'False');
  return unscheduled && printable(unscheduled.message?.replace(SCHEDULER_NOTES, '') ?? 'the pod is not scheduled');
}

/** Why the namespace does not admit a pod, with the fix for that cause. */
export function podRefused(why: string): DogfoodError {
  const hint = why.includes('violates PodSecurity')
    ? 'For root, set namespace under [kubernetes] to one whose Pod Security level is baseline. Or drop --allow-root.'
    : "Check memory and cpus under [sandbox], and the keys under [kubernetes], against the namespace's rules.";
  return brokenError('pod_refused', `the cluster refused a pod: ${why}`, hint);
}

function containerFault({ name, image, state = {} }: V1ContainerStatus): DogfoodError | undefined {
  const { waiting = {}, terminated } = state;
  if (PULL_FAILED.test(waiting.reason ?? '') && !PULL_DELAYED.test(waiting.message ?? '')) {
    const hint = 'Check that the nodes can reach the registry, and image_pull_secrets under [kubernetes].';
    return brokenError('image_pull_failed', `the node could not pull ${image} (${explained(waiting)})`, hint);
  }
  // The helper exits with 0 when its connection ends, and the sandbox can be ended by what runs in it.
  const hasFailed = terminated && (name === 'helper' ? terminated.exitCode !== 0 : terminated.reason === 'StartError');
  const failure = hasFailed ? terminated : /^(Create|Run|PostStart).*Error$/.test(waiting.reason ?? '') && waiting;
  return failure ? brokenError('pod_failed', `the pod's ${name} failed (${explained(failure)})`, AGAIN) : undefined;
}

/** What the cluster has done to a pod, if that keeps it from serving. */
export function faultOf(pod: V1Pod, isGone = false): DogfoodError | undefined {
  const { metadata = {}, spec, status = {} } = pod;
  const disruption = condition(pod, 'DisruptionTarget', 'True');
  // Only the node's controller takes back the readiness of a pod whose containers are ready.
  const isCutOff = condition(pod, 'Ready', 'False') && condition(pod, 'ContainersReady', 'True');
  if (NODE_LOST.test(disruption?.reason ?? '') || (isCutOff && !disruption && !metadata.deletionTimestamp)) {
    return brokenError('node_lost', `the node ${spec?.nodeName} of the pod ${metadata.name} was lost`, AGAIN);
  }
  const eviction = status.phase === 'Failed' && status.reason ? status : disruption;
  if (eviction)
    return brokenError('pod_evicted', `the pod ${metadata.name} was evicted (${explained(eviction)})`, AGAIN);
  if (isGone || metadata.deletionTimestamp)
    return brokenError('pod_deleted', `the pod ${metadata.name} was deleted`, AGAIN);
  return status.containerStatuses?.map(containerFault).find(Boolean);
}
