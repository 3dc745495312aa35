import { countOf, items, textOf } from '../protocols/json.js';
import type { Exchange } from './exchange.js';

const LONGEST_QUOTE = 300;

/** No status says these, so providers say them in an error's code, or else in its message. */
const POLICY_CODE = /policy|content_?filter|invalid_prompt|moderation|safety/i;
const ACCOUNT_CODE =
  /API_KEY_INVALID|FAILED_PRECONDITION|insufficient_quota|billing|budget_exceeded|usage_(limit_reached|not_included)|model_not_found/;
const ACCOUNT_WORDS =
  /credit balance|usage limits|spend(ing)? (limit|cap)|out of extra usage|organization has been disabled/i;
/** Of the failures inside a stream, whose status is 200, only these pass by themselves. */
const BUSY_CODE = /overload|rate_?limit|exhausted|slow_down|timeout|unavailable/i;
const CRASH_CODE = /server|api_error|internal|upstream/i;
/** A 429 for one request that is over the limit by itself, which no wait cures. */
const TOO_LARGE = /^Request too large/;

export interface Fault {
  code: 'provider_unavailable' | 'provider_refused' | 'provider_policy';
  message: string;
  /** The reply's status, or the one that a failure in mid-stream names. */
  status: number;
  /** It says that the server broke or ran out of time, as a request can make it do, and not that it is busy or down. */
  isCrash: boolean;
  /** The words of its message on which alone the code rests. */
  words?: string | undefined;
}

export type Reply = Pick<Exchange, 'status' | 'outcome' | 'parsed' | 'failure' | 'unsent'>;

function namesIn({ parsed: { errorDetails: error = {} } }: Reply): string {
  const names = [error.code, error.type, error.status, ...items(error.details).map(({ reason }) => reason)];
  return names.filter((name) => typeof name === 'string' && name !== 'error').join(' ');
}

function classify(reply: Reply, status: number): Pick<Fault, 'code' | 'words'> | undefined {
  const [names, said = ''] = [namesIn(reply), reply.parsed.error];
  if (POLICY_CODE.test(names)) return { code: 'provider_policy' };
  if ([401, 402, 403].includes(status) || ACCOUNT_CODE.test(names)) return { code: 'provider_refused' };
  const words = ACCOUNT_WORDS.exec(said)?.[0];
  if (words || (status === 404 && /model|deployment/i.test(said))) return { code: 'provider_refused', words };
  const passes =
    status < 300
      ? names === '' || BUSY_CODE.test(names) || CRASH_CODE.test(names)
      : status === 408 || status >= 500 || (status === 429 && !TOO_LARGE.test(said));
  return passes ? { code: 'provider_unavailable' } : undefined;
}

/** What a failed reply says of the provider, or of the user's account with it. The subject may have provoked that. */
export function faultIn(reply: Reply): Fault | undefined {
  const { outcome, parsed, failure } = reply;
  if (outcome === 'ok' || outcome === 'cancelled') return undefined;
  // Gemini, OpenRouter and LiteLLM put the status of a failure in mid-stream into its code.
  const inStream = reply.status === 200 && /^[45]\d\d$/.test(`${parsed.errorDetails?.code}`);
  const status = inStream ? Number(parsed.errorDetails?.code) : (reply.status ?? 502);
  const found = classify(reply, status);
  if (!found) return undefined;
  const plain =
    reply.status === null ? 'gave no reply' : outcome === 'cut' ? 'broke off its reply' : `answered ${reply.status}`;
  const policy = namesIn(reply)
    .split(' ')
    .find((name) => POLICY_CODE.test(name));
  const answer = policy ? `refused the request by its policy (${policy.slice(0, LONGEST_QUOTE)})` : plain;
  const quote = (failure ?? parsed.error)?.slice(0, LONGEST_QUOTE);
  const inStreamCrash = status < 300 && outcome === 'error' && !parsed.unreadable && !BUSY_CODE.test(namesIn(reply));
  const isCrash = [500, 501, 504, 524].includes(status) || reply.unsent === false || inStreamCrash;
  return { ...found, status, isCrash, message: `the model's provider ${answer}${quote ? `: ${quote}` : ''}` };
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
