import { brokenError, messageOf, usageError } from '../../../core/errors.js';
import type { ProgressOptions } from '../../images.js';
import { parseReference } from '../../reference.js';
import { type Client, noDeadline } from '../api/client.js';
import { statusOf } from '../api/failures.js';
import { failureIn, messagesOf } from '../api/messages.js';
import { findLogin } from './logins.js';

const UNREACHABLE =
  /dial tcp|no such host|timeout|timed out|unreachable|connection re|server misbehaving|x509|tls:|\bEOF/i;
const REFUSED = /unauthorized|denied|authenticat|authoriz|credentials|forbidden/i;
const MISSING = /not found|manifest unknown|name unknown|no matching manifest|does not exist/i;

function pullFailure(reference: string, said: string, helperError: string | undefined): Error {
  const { registry } = parseReference(reference);
  const failed = (why: string): string =>
    `cannot pull ${reference}: ${why} (${said.replace(/^the engine refused: /, '')})`;
  if (UNREACHABLE.test(said)) {
    const hint = 'Check the network and the proxy of the engine. Offline, bring the image in with `docker load`.';
    return brokenError('registry_unreachable', failed(`the registry ${registry} is unreachable`), hint);
  }
  if (REFUSED.test(said)) {
    const hint = helperError
      ? `Mend your credential helper: ${helperError}.`
      : `Check its name, or run \`docker login ${registry}\`.`;
    return usageError('registry_refused', failed(`${registry} refused access, or has no such image`), hint);
  }
  if (MISSING.test(said))
    return usageError('no_image', failed(`${registry} has no such image`), 'Check its name and tag.');
  return brokenError('pull_failed', failed('the engine gave up'), `Try \`docker pull ${reference}\`.`);
}

export async function pull(
  client: Client,
  reference: string,
  { platform, onProgress, signal }: ProgressOptions & { platform?: string | undefined },
): Promise<void> {
  const { registry, repository, tag, digest } = parseReference(reference);
  const { login, helperError } = await findLogin(registry, signal);
  const query = { fromImage: repository, tag: digest ?? tag, ...(platform && { platform }) };
  let failure: string | undefined;
  onProgress?.(`pulling ${reference}`);
  try {
    const reply = await client.docker.createImage(login, { ...query, abortSignal: signal ?? noDeadline() });
    for await (const message of messagesOf(client, reply, signal)) {
      failure ??= failureIn(message);
      if (message.status?.endsWith(' complete')) onProgress?.(`  ${message.id}: ${message.status}`);
    }
  } catch (error) {
    if (statusOf(error) === undefined) throw error;
    failure = messageOf(error);
  }
  if (failure !== undefined) throw pullFailure(reference, failure, helperError);
}
