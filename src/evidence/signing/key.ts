import { createHash, createPrivateKey, createPublicKey, type KeyObject, scryptSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { secretbox } from '@noble/ciphers/salsa.js';
import * as z from 'zod';
import { errnoOf, messageOf, usageError } from '../../core/errors.js';
import { MIB } from '../../core/text/units.js';

export interface SigningKey {
  privateKey: KeyObject;
  /** Names the public key, as Sigstore does: the base64 of the SHA-256 of its DER form. */
  hint: string;
}

const MAKE_ONE = 'Make one with `cosign generate-key-pair`, or `openssl genpkey -algorithm ed25519 -out key.pem`.';
const COSIGN_KEY = /-----BEGIN ENCRYPTED (?:SIGSTORE|COSIGN) PRIVATE KEY-----([^-]+)-----END/;

const bytes = z.base64().transform((text) => Buffer.from(text, 'base64'));
const cosignKeySchema = z.object({
  kdf: z.object({
    name: z.literal('scrypt'),
    params: z.object({ N: z.int(), r: z.int(), p: z.int().max(16) }),
    salt: bytes,
  }),
  cipher: z.object({ name: z.literal('nacl/secretbox'), nonce: bytes.refine(({ length }) => length === 24) }),
  ciphertext: bytes,
});

/** No message repeats the name of a file that is missing, which may be a key given by mistake. */
function readKeyFile(file: string, flag: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    const why = file.includes('-----')
      ? `it takes the name of a file, not a key (${errnoOf(error)})`
      : messageOf(error);
    throw usageError('bad_key', `cannot read the key for ${flag}: ${why}`, MAKE_ONE);
  }
}

/** Undefined if the password is wrong. */
function decryptCosignKey(base64: string, password: string): KeyObject | undefined {
  const { kdf, cipher, ciphertext } = cosignKeySchema.parse(JSON.parse(Buffer.from(base64, 'base64').toString()));
  const secret = scryptSync(password, kdf.salt, 32, { ...kdf.params, maxmem: 512 * MIB });
  let key: Buffer;
  try {
    key = Buffer.from(secretbox(secret, cipher.nonce).open(ciphertext));
  } catch {
    return undefined;
  }
  return createPrivateKey({ key, format: 'der', type: 'pkcs8' });
}

function parsePrivateKey(pem: string, file: string): KeyObject {
  const passphrase = process.env.COSIGN_PASSWORD ?? '';
  const cosign = COSIGN_KEY.exec(pem)?.[1];
  try {
    const key = cosign ? decryptCosignKey(cosign, passphrase) : createPrivateKey({ key: pem, passphrase });
    if (key) return key;
  } catch {
    if (cosign || !pem.includes('ENCRYPTED')) {
      const what = pem.includes('PUBLIC KEY')
        ? 'is a public key, and signing takes the private one'
        : 'is not a PEM private key';
      throw usageError('bad_key', `${file} ${what}`, MAKE_ONE);
    }
  }
  const why = passphrase ? 'COSIGN_PASSWORD does not open it' : 'COSIGN_PASSWORD is not set';
  throw usageError(
    'bad_key_password',
    `${file} is encrypted, and ${why}`,
    "Set COSIGN_PASSWORD to the key's password.",
  );
}

function supported(key: KeyObject, file: string): KeyObject {
  const kind = key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType;
  if (kind === 'prime256v1' || kind === 'ed25519') return key;
  throw usageError('bad_key', `${file} is a key of type ${kind}, and dogfood takes P-256 and Ed25519`, MAKE_ONE);
}

/** A PEM key, or one from `cosign generate-key-pair`. An encrypted one is opened with COSIGN_PASSWORD. */
export function loadSigningKey(file: string): SigningKey {
  const privateKey = supported(parsePrivateKey(readKeyFile(file, '--sign'), file), file);
  const der = createPublicKey(privateKey).export({ type: 'spki', format: 'der' });
  return { privateKey, hint: createHash('sha256').update(der).digest('base64') };
}

export function loadPublicKey(file: string): KeyObject {
  const pem = readKeyFile(file, '--key');
  let key: KeyObject;
  try {
    // With a passphrase, or OpenSSL would ask for one on the terminal.
    key = createPublicKey({ key: pem, passphrase: '' } as { key: string });
  } catch {
    const hint = 'Use cosign.pub, or the output of `openssl pkey -in key.pem -pubout`.';
    throw usageError('bad_key', `${file} is not a PEM public key`, hint);
  }
  return supported(key, file);
}
