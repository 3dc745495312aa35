import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod, V1PodSpec } from '@kubernetes/client-node';
import { Watch } from '@kubernetes/client-node/dist/watch.js';
import { ignore } from '../../../core/async/scope.js';
import { unlessAborted } from '../../../core/async/timing.js';
import { brokenError, errnoOf, messageOf } from '../../../core/errors.js';
import { currentOwner } from '../../../core/host/owner.js';
import { formatDuration } from '../../../core/text/units.js';
import { LABEL } from '../../labels.js';
import type { SessionOptions } from '../../types.js';
import { type Cluster, type Refusal, refusalOf } from '../api/cluster.js';
import { mendedFor, refusesAnyImage } from './admission.js';
import { Lease } from './lease.js';
import { Pod } from './pod.js';
import { endStandstills } from './standstill.js';
import { isRunning, podRefused, waitingReason } from './status.js';

/** For a node to pull the images and start them. */
const START_MS = 20 * 60_000;
/** The scheduler still uses a node for a minute after it has died, and a full node can turn a pod away. */
const NODES_FAULT: unknown[] = ['node_lost', 'pod_evicted'];
const START_TRIES = 3;
const SLOW_START_MS = 20_000;
const REMOVAL_MS = 10_000;
const REPORT_MS = 15_000;
/** A watch that has fallen silent looks like one with no news, so each is replaced after a while. */
const WATCH_MS = 60_000;
const QUOTA = /exceeded quota|status unknown for quota|on resourcequotas/;
/** An autoscaler that moved a pod would lose its trial. */
const STAY = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false', 'karpenter.sh/do-not-disrupt': 'true' };

/** We cannot tell a pod that will never fit from one that only has to wait, so the user is told of both. */
export const NO_ROOM_HINT =
  'If no room comes, check that memory and cpus under [sandbox] fit a node and the quota, and check node_selector and tolerations under [kubernetes].';

export function podsOf(cluster: Cluster, session: string): string {
  return `${cluster.pods}?labelSelector=${LABEL.session}%3D${session}`;
}

function reasonOf({ message }: Refusal): string {
  return message.replace(/^pods "\S+" is forbidden: /, '');
}

/** The pods of one session: it starts them, follows all with one watch, and removes them. */
export class Pods {
  readonly #cluster: Cluster;
  readonly #session: string;
  readonly #labels: Record<string, string>;
  readonly #annotations: Record<string, string>;
  readonly #onProgress: SessionOptions['onProgress'];
  readonly #closed = new AbortController();
  readonly #givenUp = new AbortController();
  readonly #crowded = new AbortController();
  /** Ends every wait for a pod. */
  readonly #signal: AbortSignal;
  readonly #lease: Lease;
  readonly #live = new Map<string, Pod>();
  readonly #removals = new Set<Promise<void>>();
  #count = 0;
  #reported = 0;

  constructor(
    cluster: Cluster,
    session: string,
    { signal, onProgress }: SessionOptions,
    annotations: Record<string, string> = {},
  ) {
    this.#annotations = { ...STAY, ...annotations };
    this.#cluster = cluster;
    this.#session = session;
    this.#labels = { [LABEL.session]: session, [LABEL.owner]: currentOwner() };
    this.#onProgress = onProgress;
    this.#signal = AbortSignal.any([this.#closed.signal, ...(signal ? [signal] : [])]);
    setMaxListeners(0, this.#signal, this.#closed.signal, this.#givenUp.signal, this.#crowded.signal);
    this.#lease = new Lease(cluster, `dogfood-${session}`, this.#labels, this.#closed.signal);
  }

  get crowded(): AbortSignal {
    return this.#crowded.signal;
  }

  /** Creates nothing. It rejects only if no pod of this kind can be had, whatever its images. */
  async tryAdmission(spec: V1PodSpec): Promise<void> {
    const pod = { metadata: { generateName: 'dogfood-', labels: this.#labels }, spec };
    await this.#cluster.insist('POST', `${this.#cluster.pods}?dryRun=All`, pod, this.#signal).catch((error) => {
      const refusal = refusalOf(error);
      if (!refusal) throw error;
      if (!refusesAnyImage(refusal.code, refusal.message)) return;
      throw refusal.message.includes('violates PodSecurity') ? podRefused(reasonOf(refusal)) : error;
    });
  }

  /** Resolves once its containers run, however long it must wait for a quota or a node. */
  async start(spec: V1PodSpec, labels: Record<string, string>, tries = START_TRIES): Promise<Pod> {
    this.#signal.throwIfAborted();
    if (this.#count === 0) void this.#watch();
    const pod = new Pod(this.#cluster, `dogfood-${this.#session}-${++this.#count}`);
    this.#live.set(pod.name, pod);
    try {
      await this.#create(pod, spec, labels);
      await this.#awaitNode(pod);
      await this.#awaitStart(pod);
      return pod;
    } catch (error) {
      void this.discard(pod);
      if (tries === 1 || !NODES_FAULT.includes(errnoOf(error))) throw error;
      this.#onProgress?.(`${messageOf(error)} before it started, so another takes its place`);
      return this.start(spec, labels, tries - 1);
    }
  }

  /** Closing its streams ends its processes, so this need not wait long for the cluster to confirm the removal. */
  async discard(pod: Pod): Promise<void> {
    if (!this.#live.delete(pod.name)) return;
    pod.fail(new Error(`the pod ${pod.name} is no longer in use`));
    const removal = this.#remove(pod).finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
    await unlessAborted(removal, AbortSignal.timeout(REMOVAL_MS)).catch(ignore);
  }

  /** Removes all that is left. False if something is for the reaper to find. */
  async close(): Promise<boolean> {
    this.#closed.abort(new Error('the session is closed'));
    const timer = setTimeout(() => this.#givenUp.abort(), REMOVAL_MS);
    for (const pod of this.#live.values()) void this.discard(pod);
    await Promise.allSettled([this.#lease.release(this.#givenUp.signal), ...this.#removals]);
    clearTimeout(timer);
    return !this.#givenUp.signal.aborted;
  }

  /** Keeps trying through an outage, since a pod that stayed would use up quota. */
  async #remove({ name }: Pod): Promise<void> {
    const { signal } = this.#givenUp;
    for (; ; await sleep(2000, undefined, { signal })) {
      if (await this.#cluster.remove(`${this.#cluster.pods}/${name}`, signal).then(() => true, ignore)) return;
    }
  }

  async #create(pod: Pod, asked: V1PodSpec, labels: Record<string, string>): Promise<void> {
    for (let [spec, pause] = [asked, 500]; ; pause = Math.min(2 * pause, 4000)) {
      const ownerReferences = [await unlessAborted(this.#lease.owner(), this.#signal)];
      const metadata = {
        name: pod.name,
        labels: { ...this.#labels, ...labels },
        annotations: this.#annotations,
        ownerReferences,
      };
      const refusal = await this.#cluster
        .insist('POST', this.#cluster.pods, { metadata, spec }, this.#signal)
        .then(ignore, (error) => refusalOf(error) ?? Promise.reject(error));
      // If a reply was lost, the request was sent again, and then the pod exists already.
      if (!refusal || refusal.message.endsWith('already exists')) return;
      const why = reasonOf(refusal);
      const mended = mendedFor(spec, why);
      if (mended) {
        spec = mended;
        continue;
      }
      if (!QUOTA.test(why)) throw podRefused(why);
      this.#wait(why);
      await pod.guard(sleep(pause * (0.5 + Math.random()), undefined, { signal: this.#signal }).catch(ignore));
      this.#signal.throwIfAborted();
    }
  }

  #awaitNode(pod: Pod): Promise<void> {
    return pod.until((state) => {
      const why = waitingReason(state);
      if (why) this.#wait(why);
      return state.spec?.nodeName;
    }, this.#signal);
  }

  async #awaitStart(pod: Pod): Promise<void> {
    const what = `the node ${pod.state.spec?.nodeName} to pull the images and start the pod`;
    const hint = `See \`kubectl describe node ${pod.state.spec?.nodeName}\`, and the namespace's events.`;
    const tooLate = brokenError('pod_failed', `waited ${formatDuration(START_MS)} for ${what}`, hint);
    const timers = [
      setTimeout(() => this.#report(`waiting for ${what}`), SLOW_START_MS),
      setTimeout(() => pod.fail(tooLate), START_MS),
    ];
    await pod.until(isRunning, this.#signal).finally(() => timers.forEach(clearTimeout));
  }

  #wait(why: string): void {
    this.#report(`waiting for the cluster: ${why}`);
    if (this.crowded.aborted) return;
    this.#onProgress?.(NO_ROOM_HINT);
    endStandstills(() => [...this.#live.values()], this.#closed.signal);
    this.#crowded.abort();
  }

  #report(line: string): void {
    if (Date.now() - this.#reported < REPORT_MS) return;
    this.#reported = Date.now();
    this.#onProgress?.(line);
  }

  async #watch(): Promise<void> {
    const { signal } = this.#closed;
    const query = { labelSelector: `${LABEL.session}=${this.#session}` };
    const onEvent = (type: string, state: V1Pod): void =>
      this.#live.get(state.metadata?.name ?? '')?.update(state, type === 'DELETED');
    while (!signal.aborted) {
      await new Promise((done) => {
        new Watch(this.#cluster.kubeConfig).watch(this.#cluster.pods, query, onEvent, done).then((watch) => {
          if (signal.aborted) watch.abort();
          signal.addEventListener('abort', () => watch.abort(), { signal: watch.signal });
          setTimeout(() => watch.abort(), WATCH_MS).unref();
        }, done);
      });
      await sleep(1000, undefined, { signal }).catch(ignore);
      if (!signal.aborted) await this.#catchUp();
    }
  }

  /** A new watch would not tell of a pod that was deleted since the last one ended. */
  async #catchUp(): Promise<void> {
    const known = [...this.#live.values()].filter(({ state }) => state.metadata);
    try {
      const path = podsOf(this.#cluster, this.#session);
      const { items } = await this.#cluster.insist<{ items: V1Pod[] }>('GET', path, undefined, this.#closed.signal);
      const states = new Map(items.map((state) => [state.metadata?.name, state]));
      for (const pod of this.#live.values()) {
        const state = states.get(pod.name);
        if (state || known.includes(pod)) pod.update(state ?? pod.state, !state);
      }
    } catch (error) {
      for (const pod of this.#live.values()) if (!isRunning(pod.state)) pod.fail(error);
    }
  }
}
