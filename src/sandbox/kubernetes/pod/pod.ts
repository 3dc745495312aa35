import { EventEmitter, once } from 'node:events';
import type { V1Pod } from '@kubernetes/client-node';
import { ignore } from '../../../core/async/scope.js';
import { unlessAborted } from '../../../core/async/timing.js';
import { brokenError, DogfoodError } from '../../../core/errors.js';
import { printable } from '../../../core/text/format.js';
import type { Cluster } from '../api/cluster.js';
import { type Exec, type ExecRequest, exec } from '../api/exec.js';
import { faultOf } from './status.js';

/** How long to wait, once a stream has broken, for the pod's status to give the cause. */
const CAUSE_MS = 3000;
/** How the API server answers a request for a WebSocket that has lost its headers. */
const NO_UPGRADE = /Unexpected server response: (400|426)/;

/** One pod, and our streams into it. Whatever breaks first, all work on it then fails with the same cause. */
export class Pod {
  readonly name: string;
  /** As the cluster last reported it. */
  state: V1Pod = {};
  readonly #cluster: Cluster;
  readonly #changes = new EventEmitter();
  readonly #broken = new AbortController();
  readonly #execs = new Set<Exec>();
  #fault: DogfoodError | undefined;
  #cause: Promise<unknown> | undefined;

  constructor(cluster: Cluster, name: string) {
    this.#cluster = cluster;
    this.name = name;
  }

  update(state: V1Pod, isGone = false): void {
    this.state = state;
    this.#fault ??= faultOf(state, isGone);
    if (this.#fault) this.fail(this.#fault);
    this.#changes.emit('change');
  }

  /** Ends every stream. The helper then ends the pod's processes. */
  fail(error: unknown): void {
    this.#broken.abort(error);
    for (const one of this.#execs) one.close();
  }

  /** For a stream that ended too soon. The socket's errors are not `Error`s. */
  readonly lose = (why: unknown): void => {
    const words = printable((why as { message?: string }).message ?? String(why));
    const hint = NO_UPGRADE.test(words)
      ? 'A proxy in front of the API server must pass WebSockets on. Try `kubectl exec`.'
      : 'Run again. The API server may have restarted, or something between cut a long connection.';
    this.fail(brokenError('connection_lost', `the connection to the pod ${this.name} was lost: ${words}`, hint));
  };

  /** Resolves once `isReached` holds for the pod's state. */
  async until(isReached: (state: V1Pod) => unknown, signal?: AbortSignal): Promise<void> {
    while (!isReached(this.state)) await this.guard(unlessAborted(once(this.#changes, 'change'), signal));
  }

  /** Gives the work's result only if the pod is still sound. */
  async guard<T>(work: Promise<T>): Promise<T> {
    const { signal } = this.#broken;
    try {
      const result = await unlessAborted(work, signal);
      signal.throwIfAborted();
      return result;
    } catch (error) {
      if (!signal.aborted) throw error;
      this.#cause ??= this.#findCause(signal.reason);
      throw await this.#cause;
    }
  }

  exec(request: Omit<ExecRequest, 'pod'>): Promise<Exec> {
    const starting = exec(this.#cluster, { ...request, pod: this.name });
    starting.then((started) => {
      if (this.#broken.signal.aborted) started.close();
      this.#execs.add(started);
      void started.exitCode.catch(this.lose).finally(() => this.#execs.delete(started));
    }, this.lose);
    return this.guard(starting);
  }

  async #findCause(reason: unknown): Promise<unknown> {
    if (!(reason instanceof DogfoodError && reason.code === 'connection_lost')) return reason;
    const signal = AbortSignal.timeout(CAUSE_MS);
    while (!this.#fault && !signal.aborted) await once(this.#changes, 'change', { signal }).catch(ignore);
    return this.#fault ?? reason;
  }
}
