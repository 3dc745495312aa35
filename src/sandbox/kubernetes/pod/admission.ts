import { isDeepStrictEqual } from 'node:util';
import type { V1PodSpec, V1ResourceRequirements } from '@kubernetes/client-node';

const MUST_SPECIFY = /failed quota: .* must specify .*\bcpu\b/;
const RESERVES_TOO_LITTLE = /minimum (\w+) usage per|(\w+) max limit to request ratio/g;
/** For a container that has no limit of its own. It reserves little, so that many fit a node. */
const CPU = { limits: '1', requests: '100m' };

type Resources = V1ResourceRequirements;

/** A limit slows the subject, so none is set unless the quota counts limits. */
function withCpu({ limits, requests }: Resources, why: string): Resources {
  if (limits?.cpu || !MUST_SPECIFY.test(why)) return { limits, requests };
  const limit = why.includes('limits.cpu') && { cpu: CPU.limits };
  return { limits: { ...limits, ...limit }, requests: { ...requests, cpu: CPU.requests } };
}

/** A container with no request reserves its whole limit, which suits any LimitRange that allows the limit. */
function reservingAll({ limits, requests = {} }: Resources, why: string): Resources {
  const named = Array.from(why.matchAll(RESERVES_TOO_LITTLE), ([, one, other]) => one ?? other);
  const kept = Object.entries(requests).filter(([name]) => !named.includes(name));
  return { limits, requests: Object.fromEntries(kept) };
}

/** The pod with the resources that a quota or a LimitRange has asked for. Undefined if that changes nothing. */
export function mendedFor(spec: V1PodSpec, why: string): V1PodSpec | undefined {
  const before = spec.containers.map(({ resources }) => ({
    limits: resources?.limits,
    requests: resources?.requests ?? {},
  }));
  const after = before.map((resources) => reservingAll(withCpu(resources, why), why));
  if (isDeepStrictEqual(before, after)) return undefined;
  return { ...spec, containers: spec.containers.map((container, at) => ({ ...container, resources: after[at] })) };
}

/** Whether a refusal has nothing to do with the pod's images, which a trial request cannot name yet. */
export function refusesAnyImage(code: number, why: string): boolean {
  return code === 401 || code === 404 || /violates PodSecurity|cannot create resource|being terminated/.test(why);
}
