import { brokenError, DogfoodError, errnoOf, messageOf } from '../../../core/errors.js';
import type { Endpoint } from '../../types.js';

/** The HTTP status of an engine's refusal. */
export function statusOf(error: unknown): number | undefined {
  const source = error instanceof DogfoodError ? error.cause : error;
  return (source as { statusCode?: number } | undefined)?.statusCode;
}

export function refusal(error: unknown): DogfoodError {
  const said = messageOf(error)
    .replace(/^\(HTTP code \d+\) unexpected - /, '')
    .trim();
  if (/no space left on device|quota exceeded/i.test(said)) {
    const hint = 'Free some space on its host; `docker system df` shows what takes it.';
    return brokenError('disk_full', `the engine's disk is full: ${said}`, hint, error);
  }
  const wantsTls = /HTTP request to an HTTPS server/.test(said);
  const hint = wantsTls ? 'Set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH.' : 'Run `dogfood doctor`.';
  return brokenError('engine_refused', `the engine refused: ${said}`, hint, error);
}

function howToReach({ url, tls }: Endpoint, code = ''): string {
  if (url.startsWith('ssh:')) {
    return 'Check that ssh reaches that host without asking anything, and that `docker version` works there.';
  }
  if (tls && /CERT|SSL|TLS|SIGNATURE|EPROTO/.test(code)) return `Check ca.pem, cert.pem and key.pem in ${tls.folder}.`;
  if (code === 'EACCES') return 'Get access to its socket: usually, join the docker group and log in again.';
  return 'Start the engine, or point DOCKER_HOST or `docker context use` at one that runs.';
}

export function unreachable(endpoint: Endpoint, error: unknown): DogfoodError {
  const code = errnoOf(error);
  // OpenSSL's messages are mostly a place in its source.
  const why = (error as { reason?: string }).reason ?? (messageOf(error).trim() || code);
  const said = why === 'aborted' || why === 'socket hang up' ? 'the connection was cut' : why;
  const message = `cannot reach the engine at ${endpoint.url} (${endpoint.origin}): ${said}`;
  return brokenError('engine_unreachable', message, howToReach(endpoint, code), error);
}
