import type { V1Job, V1OwnerReference } from '@kubernetes/client-node';
import { ignore } from '../../../core/async/scope.js';
import { type Cluster, refusalOf } from '../api/cluster.js';
import { HARDENED } from './spec.js';

const LEASE_MS = 90_000;
const RENEW_MS = 20_000;

function leaseJob(name: string, labels: Record<string, string>): V1Job {
  const containers = [{ name: 'unused', image: 'unused', securityContext: HARDENED }];
  return {
    metadata: { generateName: `${name}-`, labels },
    spec: {
      parallelism: 0,
      activeDeadlineSeconds: LEASE_MS / 1000,
      ttlSecondsAfterFinished: 0,
      template: { spec: { restartPolicy: 'Never', containers } },
    },
  };
}

interface Term {
  owner: V1OwnerReference;
  began: number;
  renewed: number;
}

/**
 * Has the cluster remove our pods if we vanish. They belong to a Job that runs nothing, and whose deadline we keep
 * moving. Once that passes, Kubernetes deletes the Job and all that it owns.
 */
export class Lease {
  readonly #cluster: Cluster;
  readonly #job: V1Job;
  readonly #signal: AbortSignal;
  #term: Promise<Term | undefined> = Promise.resolve(undefined);

  /** It is renewed until the signal fires. */
  constructor(cluster: Cluster, name: string, labels: Record<string, string>, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#job = leaseJob(name, labels);
    this.#signal = signal;
    const timer = setInterval(() => void this.#term.then((term) => term && this.owner()).catch(ignore), RENEW_MS / 4);
    signal.addEventListener('abort', () => clearInterval(timer));
  }

  owner(): Promise<V1OwnerReference> {
    const earlier = this.#term;
    const next = earlier.then((term) => this.#keep(term));
    this.#term = next.catch(() => earlier);
    return next.then(({ owner }) => owner);
  }

  async release(signal: AbortSignal): Promise<void> {
    const term = await this.#term;
    if (term) await this.#cluster.remove(`${this.#cluster.jobs}/${term.owner.name}`, signal);
  }

  async #keep(term: Term | undefined): Promise<Term> {
    const now = Date.now();
    // After a long outage or a suspend, the cluster may already be deleting the old Job.
    if (!term || now - term.renewed > LEASE_MS) return this.#begin();
    if (now - term.renewed < RENEW_MS) return term;
    const spec = { activeDeadlineSeconds: Math.ceil((now - term.began + LEASE_MS) / 1000) };
    return this.#cluster.insist('PATCH', `${this.#cluster.jobs}/${term.owner.name}`, { spec }, this.#signal).then(
      () => ({ ...term, renewed: now }),
      (error) => (refusalOf(error)?.code === 404 ? this.#begin() : Promise.reject(error)),
    );
  }

  async #begin(): Promise<Term> {
    const began = Date.now();
    const { metadata } = await this.#cluster.insist<V1Job>('POST', this.#cluster.jobs, this.#job, this.#signal);
    const owner = { apiVersion: 'batch/v1', kind: 'Job', name: metadata?.name ?? '', uid: metadata?.uid ?? '' };
    return { owner, began, renewed: began };
  }
}
