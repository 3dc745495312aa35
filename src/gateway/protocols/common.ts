import type { Fields } from './json.js';
import type { ServerEvent } from './types.js';

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

export function errorType(status: number): string {
  return ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
}

export function openAiError(status: number, message: string): Fields {
  return { error: { message, type: errorType(status), param: null, code: null } };
}

/** An event whose name is repeated as the type of its data. */
export function typedEvent(type: string, rest: Fields = {}): ServerEvent {
  return { event: type, data: { type, ...rest } };
}

/** Cuts a text into deltas: several even when it is short, so that a client has to join them. */
export function deltasOf(text: string): string[] {
  const most = Math.min(16_384, Math.max(24, Math.ceil(text.length / 4)));
  return text.match(new RegExp(`.{1,${most}}`, 'gsu')) ?? [];
}

export function unixTime(): number {
  return Math.floor(Date.now() / 1000);
}
