import { setTimeout as sleep } from 'node:timers/promises';
import type { Reason } from '../../core/reasons.js';
import { ignore } from '../../core/scope.js';
import { formatDuration } from '../../core/units.js';
import type { Note, Stop } from '../../record/common.js';
import type { Turn } from '../../record/usage.js';
import { KEY_HEADERS } from './credentials.js';
import type { Exchange, Silence } from './exchange.js';
import { type Fault, faultIn } from './faults.js';
import { type Suspect, weightOf } from './outage.js';
import type { ModelRequest } from './types.js';

/** A model may think in silence. It has stalled once that has lasted as long as the round did, within these bounds. */
const SHORTEST_STALL_MS = 20_000;
const LONGEST_STALL_MS = 300_000;
const MOST_ANSWERED = 8;

/** No provider refuses a request for one of these. */
const HARMLESS_HEADER =
  /^(host|connection|accept.*|content-.*|transfer-encoding|expect|user-agent|sec-fetch-mode|x-stainless-.*|anthropic-version)$/;

const HINTS: Record<Fault['code'], string> = {
  provider_unavailable: 'This says nothing of the subject. Try again later: `dogfood resume` plays the round again.',
  provider_refused: "Check the key that key_env names, its account's credit and limits, and the model's name.",
  provider_policy: 'Another try would be refused too. Reword the task, or ask the provider for access.',
};

/** An `error` is the provider's fault. A `warning` tells of one that counts against the subject. */
export type Finding = { error?: Reason; warning?: Note };

export interface RoundEnd {
  stop: Stop | undefined;
  durationMs: number;
  signal: AbortSignal | undefined;
}

function providers({ code, message }: Pick<Fault, 'code' | 'message'>): Finding {
  return { error: { code, message, hint: HINTS[code] } };
}

function subjects({ code, message }: Fault, why: string): Finding {
  const hint = `That counts against the subject, since ${why}.`;
  return { warning: { code: code === 'provider_policy' ? code : 'request_at_fault', message, hint } };
}

/** The subject can leave any request, so only the provider's own silence after that shows a stall. */
async function judgeSilence({ since, broken }: Silence, { stop, durationMs, signal }: RoundEnd): Promise<Finding> {
  // The user's time limit says how long a provider may take.
  const shortest = stop === 'timeout' || stop === 'idle' ? 0 : SHORTEST_STALL_MS;
  const stallMs = Math.min(Math.max(shortest, durationMs), LONGEST_STALL_MS);
  const over = new AbortController();
  const waiting = { signal: AbortSignal.any([over.signal, ...(signal ? [signal] : [])]) };
  const stalled = sleep(Math.max(0, since + stallMs - performance.now()), true, waiting).catch(ignore);
  const isStall = await Promise.race([broken.then(ignore), stalled]);
  over.abort();
  const message = `the model's provider sent nothing for ${formatDuration(Math.round(stallMs))}`;
  return isStall ? providers({ code: 'provider_unavailable', message }) : {};
}

/**
 * A subject can make a provider refuse or fail, with a bad model, header or body. So where it could have,
 * a control request decides: one that the provider has answered before, which the gateway sends again.
 */
export class Blame {
  readonly #control: (request: ModelRequest) => Promise<Exchange>;
  readonly #chosenModel: string | undefined;
  /** The first request that each model answered, which rests on nothing that the subject did later. */
  readonly #answered = new Map<string | undefined, ModelRequest>();
  #weightiest = 0;

  /** `chosenModel` is the one that the user named, which the subject has no say in. */
  constructor(control: (request: ModelRequest) => Promise<Exchange>, chosenModel: string | undefined) {
    this.#control = control;
    this.#chosenModel = chosenModel;
  }

  add(turn: Turn, request: ModelRequest): void {
    if (turn.outcome !== 'ok' || request.kind === 'free') return;
    const { model } = request.parse();
    this.#weightiest = Math.max(this.#weightiest, weightOf(turn));
    if (!this.#answered.has(model) && this.#answered.size < MOST_ANSWERED) this.#answered.set(model, request);
  }

  async judge(suspect: Suspect, end: RoundEnd): Promise<Finding> {
    const { request, seen } = suspect;
    if (seen.silence) return end.stop === 'budget' ? {} : judgeSilence(seen.silence, end);
    const fault = faultIn(seen);
    if (!fault) return {};
    const { model } = request.parse();
    const [first] = this.#answered.values();
    const same = this.#answered.get(model);
    const answered = same ?? (model !== undefined && model === this.#chosenModel ? undefined : first);
    if (!answered) return this.#judgeFirst(request, fault);
    if (fault.code === 'provider_policy') return subjects(fault, 'the provider had taken the task itself');
    if (fault.code === 'provider_unavailable') {
      // Servers answer 500 or hang up on a request that breaks them, and proxies 429 or 503 for a model that they lack.
      const isOtherModel = !same && suspect.weight <= this.#weightiest && fault.status !== 529;
      const isDoubtful = [500, 501].includes(fault.status) || seen.unsent === false || isOtherModel;
      const hasPassed = async (): Promise<boolean> => (await this.#control(request)).outcome === 'ok';
      if (!isDoubtful || (await hasPassed())) return providers(fault);
    }
    return this.#byControl(answered, fault, 'the provider still answers an earlier request');
  }

  /** Nothing shows yet that the user's settings work, so the provider's word holds unless the request explains it. */
  async #judgeFirst(request: ModelRequest, fault: Fault): Promise<Finding> {
    const { path, query, headers, json } = request;
    if (fault.words && JSON.stringify([path, query, headers, json]).includes(fault.words)) {
      return subjects(fault, 'those words are from its own request');
    }
    if (fault.code !== 'provider_refused') return providers(fault);
    const [asked = '', chosen = ''] = [request.parse().model, this.#chosenModel].map((name) => name?.toLowerCase());
    if (fault.status === 404 && !asked.includes(chosen) && !chosen.includes(asked)) {
      return subjects(fault, `it was told to use ${this.#chosenModel}`);
    }
    const plain = Object.entries(headers).filter(([name]) => HARMLESS_HEADER.test(name) || KEY_HEADERS.includes(name));
    if (plain.length === Object.keys(headers).length) return providers(fault);
    const control = { ...request, headers: Object.fromEntries(plain) };
    const isAnswered = (await this.#control(control)).outcome === 'ok';
    return isAnswered ? subjects(fault, 'the provider answers without its headers') : providers(fault);
  }

  async #byControl(request: ModelRequest, fault: Fault, why: string): Promise<Finding> {
    const seen = await this.#control(request);
    const isDown =
      faultIn(seen) !== undefined || (seen.outcome === 'cancelled' && fault.code === 'provider_unavailable');
    return isDown ? providers(fault) : subjects(fault, why);
  }
}
