import type { Note } from '../../record/common.js';
import type { Turn } from '../../record/usage.js';
import { countOf, items, textOf } from '../protocols/json.js';
import type { Exchange } from './exchange.js';
import type { ModelRequest } from './types.js';

/** A stream's head comes at once, so a provider that sends none for this long is not merely thinking. */
const LONGEST_SILENCE_MS = 60_000;
const LONGEST_QUOTE = 300;

/** Gemini reports a wrong key as 400, Anthropic spent credit as 400, and OpenAI spent credit as 429. */
const NO_ACCESS = /API_KEY_INVALID|credit balance is too low|insufficient_quota|billing_error/;
/** How a failure inside a stream, whose status is 200, says that the request was at fault. */
const BAD_REQUEST = /"(type|code|status)":"(invalid_|context_length)/i;

const HINTS = {
  provider_unavailable: 'This says nothing of the subject. Try again later: `dogfood resume` plays the round again.',
  provider_refused: "Check the key that key_env names, and its account's credit and access to the model.",
};

type Reply = Pick<Exchange, 'status' | 'outcome' | 'parsed' | 'failure' | 'latencyMs'>;

function codeOf({ status, outcome, parsed, latencyMs }: Reply, streams: boolean): keyof typeof HINTS | undefined {
  if (outcome === 'ok') return undefined;
  const silent = streams && status === null && latencyMs >= LONGEST_SILENCE_MS;
  if (outcome === 'cancelled') return silent ? 'provider_unavailable' : undefined;
  const details = JSON.stringify(parsed.errorDetails ?? {});
  // Gemini and OpenRouter put the status of a failure in mid-stream into its code.
  const code = status === 200 ? (countOf(parsed.errorDetails?.code) ?? 200) : (status ?? 502);
  if ([401, 402, 403].includes(code) || NO_ACCESS.test(details)) return 'provider_refused';
  const broke = code < 300 && !BAD_REQUEST.test(details);
  return broke || code === 408 || code === 429 || code >= 500 ? 'provider_unavailable' : undefined;
}

/** Why a request failed, if that is the fault of the provider or of the user's account with it. */
export function providerFault(reply: Reply, streams: boolean): Note | undefined {
  const code = codeOf(reply, streams);
  if (!code) return undefined;
  const { status, outcome, parsed, failure } = reply;
  const answer = status === null ? 'gave no reply' : outcome === 'cut' ? 'broke off its reply' : `answered ${status}`;
  const quote = (failure ?? parsed.error)?.slice(0, LONGEST_QUOTE);
  return { code, message: `the model's provider ${answer}${quote ? `: ${quote}` : ''}`, hint: HINTS[code] };
}

/** How long a failed reply asks to wait. Gemini says it in the body. */
export function retryAfterMs({ headers, parsed }: Pick<Exchange, 'headers' | 'parsed'>): number | undefined {
  const header = headers['retry-after'] ?? '';
  const inBody = items(parsed.errorDetails?.details).map(({ retryDelay }) => textOf(retryDelay) ?? '');
  const waits = [
    Number.parseFloat(`${headers['retry-after-ms']}`),
    ...[header, ...inBody].map((seconds) => Number.parseFloat(seconds) * 1000),
    Date.parse(header) - Date.now(),
  ];
  return waits.map((ms) => countOf(Math.ceil(ms))).find((ms) => ms !== undefined);
}

/** Requests for titles, counts of tokens and the like say less about the subject's work than those that offer tools. */
function weightOf({ tools_offered }: Turn): number {
  return tools_offered === undefined ? 0 : tools_offered === 0 ? 1 : 2;
}

/** Follows one round's requests, for a fault of the provider that the subject never got past. */
export class OutageWatch {
  #open: { fault: Note; weight: number } | undefined;
  /** The weightiest request that the provider has answered, and whether that answer asked for more work. */
  #answered = { weight: 0, hadCalls: false };

  get fault(): Note | undefined {
    return this.#open?.fault;
  }

  add(turn: Turn, request: ModelRequest, seen: Exchange): void {
    const weight = weightOf(turn);
    const fault = providerFault(seen, request.parse().stream);
    const outweighed = weight < (this.#open?.weight ?? 0);
    // A request with no tools in the middle of the work may be for a summary, which the subject cannot do without.
    const matters = weight >= this.#answered.weight || (weight > 0 && this.#answered.hadCalls);
    if (fault && matters && !outweighed) this.#open = { fault, weight };
    if (fault || seen.outcome === 'cancelled') return;
    if (!outweighed) this.#open = undefined;
    if (weight >= this.#answered.weight) this.#answered = { weight, hadCalls: turn.tool_calls.length > 0 };
  }
}
