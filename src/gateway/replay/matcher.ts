import { sha256 } from '../../core/digest.js';
import { withoutVolatile } from '../../core/text/volatile.js';
import type { Message } from '../protocols/types.js';
import { compareRequests, compareSetups, type Outline, outlineOf, type RequestDifference } from './compare.js';
import { isAnswered, type RecordedExchange } from './exchanges.js';

/** A subject that asks the same more often than this is not retrying: it has lost its history, or is stuck. */
const MOST_RETRIES = 3;
/** How many answered requests are remembered, in case they are retried. */
const MOST_REMEMBERED = 16;

/** The traits that tell one conversation from another, and one place in it from another, with their weights. */
const CONVERSATION = { prompt: 2, system: 1, tools: 1 };
const PLACE = { ...CONVERSATION, lastReply: 6, lastMessage: 1 };
type Traits = Record<keyof typeof PLACE | 'route', string>;

function isReply({ role }: Message): boolean {
  return role === 'assistant' || role === 'call';
}

function traitsOf({ kind, path, follows, system, tools, messages }: Outline): Traits {
  const digest = (text = ''): string => sha256(withoutVolatile(text));
  const firstReply = messages.findIndex(isReply);
  const opening = firstReply < 0 ? messages : messages.slice(0, firstReply);
  const reply = messages.findLast(isReply);
  return {
    route: kind === 'turn' ? kind : withoutVolatile(path),
    prompt: digest(opening.map(({ text }) => text).join('\n')),
    system: digest(system),
    tools: tools.map(({ name }) => name).join(),
    lastReply: follows ?? digest(reply?.text) + (reply?.role === 'call' ? reply.id : ''),
    lastMessage: digest(messages.at(-1)?.text),
  };
}

function likeness(a: Traits, b: Traits, weights: Partial<typeof PLACE>): number {
  const shared = Object.entries(weights).filter(([name]) => a[name as keyof Traits] === b[name as keyof Traits]);
  return shared.reduce((sum, [, weight]) => sum + weight, 0);
}

/** A request on the side, such as for a title, must not use up a reply of the main conversation. */
function mayAnswer(a: Traits, b: Traits): boolean {
  return a.route === b.route && (!a.tools === !b.tools || (a.system === b.system && a.prompt === b.prompt));
}

export interface Match {
  exchange: RecordedExchange;
  difference?: RequestDifference | undefined;
  /** The histories differ, as they must after a restart, and that was not counted. */
  historyIgnored?: boolean;
}

/**
 * Finds the recorded counterpart of each request within one round. No protocol names its conversation,
 * and parallel ones arrive in any order, so it goes by what the requests hold.
 */
export class Matcher {
  readonly #unused = new Map<RecordedExchange, Traits>();
  /** Requests that the recorded subject stopped waiting for. */
  readonly #abandoned: RecordedExchange[];
  /** Replies that the recorded subject needed after a restart, to get back to where this one is already. */
  readonly #repeats = new Set<RecordedExchange>();
  /** The last turn after a restart that this subject has matched exactly. It need not ask for what came before. */
  #caughtUpAt = 0;
  readonly #answered: { request: Outline; exchange: RecordedExchange; retries: number }[] = [];

  constructor(exchanges: RecordedExchange[]) {
    for (const one of exchanges.filter(isAnswered)) this.#unused.set(one, traitsOf(outlineOf(one.request)));
    this.#abandoned = exchanges.filter((one) => !isAnswered(one));
  }

  /** The replies that the recorded subject got in full, and this one has not asked for. */
  get unused(): RecordedExchange[] {
    return [...this.#unused.keys()].filter(({ reply }) => reply?.outcome === 'ok' && reply.turn > this.#caughtUpAt);
  }

  /** Undefined if the recording has nothing left that could answer it. */
  match(request: Outline): Match | undefined {
    const isSame = (one: RecordedExchange): boolean => !compareRequests(outlineOf(one.request), request);
    const likeliest = this.#likeliest(traitsOf(request));
    const same = likeliest.find(isSame);
    if (same?.restarted) this.#catchUp(same, likeliest);
    if (same) return this.#use(request, same);
    const retried = this.#answered.findLast((earlier) => !compareRequests(earlier.request, request));
    if (retried && retried.retries++ < MOST_RETRIES) return { exchange: retried.exchange };
    const next = likeliest.find((one) => !this.#repeats.has(one));
    const abandoned = !next?.restarted && this.#abandoned.find(isSame);
    if (abandoned) return { exchange: abandoned };
    if (!next) return undefined;
    const difference = (next.restarted ? compareSetups : compareRequests)(outlineOf(next.request), request);
    return { ...this.#use(request, next), difference, historyIgnored: next.restarted };
  }

  /** Those that are most like a request, earliest first. */
  #likeliest(traits: Traits): RecordedExchange[] {
    const all = [...this.#unused].filter(([, recorded]) => mayAnswer(recorded, traits));
    // The replies before a restart come first, since those after it count on their work. They follow in their order.
    const before = all.filter(([{ restarted }]) => !restarted);
    const [candidates, weights] = before.length > 0 ? [before, PLACE] : [all, CONVERSATION];
    const scored = candidates.map(([exchange, recorded]) => ({ exchange, score: likeness(recorded, traits, weights) }));
    const best = scored.reduce((most, { score }) => Math.max(most, score), 0);
    return scored.filter(({ score }) => score === best).map(({ exchange }) => exchange);
  }

  #catchUp(to: RecordedExchange, conversation: RecordedExchange[]): void {
    this.#caughtUpAt = Math.max(this.#caughtUpAt, to.request.turn);
    for (const one of conversation.slice(0, conversation.indexOf(to))) this.#repeats.add(one);
  }

  #use(request: Outline, exchange: RecordedExchange): Match {
    this.#unused.delete(exchange);
    // After a failure, a retry gets whatever the recording has next.
    if (exchange.reply?.outcome === 'ok') this.#answered.push({ request, exchange, retries: 0 });
    this.#answered.splice(0, this.#answered.length - MOST_REMEMBERED);
    return { exchange };
  }
}
