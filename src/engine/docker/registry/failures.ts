import { brokenError, usageError } from '../../../core/errors.js';
import { parseReference } from '../../reference.js';

const UNREACHABLE =
  /dial tcp|no such host|timeout|timed out|unreachable|connection re|server misbehaving|x509|tls:|\bEOF/i;
const REFUSED = /unauthorized|denied|authenticat|authoriz|credentials|forbidden/i;
const MISSING = /not found|manifest unknown|name unknown|no matching manifest|does not exist/i;

const WORDS = {
  pull: {
    doing: 'pull',
    absent: 'image',
    ifAbsent: 'Check its name and tag.',
    ifUnreachable: 'Offline, bring the image in with `docker load`.',
  },
  push: {
    doing: 'push to',
    absent: 'repository',
    ifAbsent: 'Check its name, or create it in the registry.',
    ifUnreachable: "A registry without TLS must be among the engine's insecure-registries.",
  },
};

/** Turns what the engine said about a pull or a push into an error with its fix. */
export function registryFailure(action: 'pull' | 'push', reference: string, said: string, helperError?: string): Error {
  const { registry } = parseReference(reference);
  const { doing, absent, ifAbsent, ifUnreachable } = WORDS[action];
  const failed = (why: string): string =>
    `cannot ${doing} ${reference}: ${why} (${said.replace(/^the engine refused: /, '')})`;
  if (UNREACHABLE.test(said)) {
    const hint = `Check the network and the proxy of the engine. ${ifUnreachable}`;
    return brokenError('registry_unreachable', failed(`the registry ${registry} is unreachable`), hint);
  }
  if (REFUSED.test(said)) {
    const hint = helperError
      ? `Mend your credential helper: ${helperError}.`
      : `Check its name, or run \`docker login ${registry}\`.`;
    return usageError('registry_refused', failed(`${registry} refused access, or has no such ${absent}`), hint);
  }
  if (MISSING.test(said)) return usageError('no_image', failed(`${registry} has no such ${absent}`), ifAbsent);
  return brokenError(`${action}_failed`, failed('the engine gave up'), `Try \`docker ${action} ${reference}\`.`);
}
