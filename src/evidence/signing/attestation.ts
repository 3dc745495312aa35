import { type KeyObject, sign, verify } from 'node:crypto';
import * as z from 'zod';
import type { RunRecord } from '../../record/run/run.js';
import { loadPublicKey, type SigningKey } from './key.js';

export { loadSigningKey, type SigningKey } from './key.js';

// An in-toto statement about the seal, in a DSSE envelope, in a Sigstore bundle.

const BUNDLE_TYPE = 'application/vnd.dev.sigstore.bundle.v0.3+json';
const PAYLOAD_TYPE = 'application/vnd.in-toto+json';
const STATEMENT_TYPE = 'https://in-toto.io/Statement/v1';
/** Our own, because in-toto's test result has no value for most of our verdicts. */
const PREDICATE_TYPE = 'urn:dogfood:run:v1';
const SEAL_NAME = 'SHA256SUMS';

const bytes = z.base64().transform((text) => Buffer.from(text, 'base64'));
const bundleSchema = z.object({
  dsseEnvelope: z.object({
    payload: bytes,
    payloadType: z.literal(PAYLOAD_TYPE),
    signatures: z.array(z.object({ sig: bytes })),
  }),
});
const statementSchema = z.object({
  _type: z.literal(STATEMENT_TYPE),
  subject: z.array(z.object({ digest: z.object({ sha256: z.string() }) })),
  predicateType: z.literal(PREDICATE_TYPE),
});

/** What DSSE signs: the payload together with its type. */
function signedBytes(payload: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `), payload]);
}

function hashFor(key: KeyObject): string | null {
  return key.asymmetricKeyType === 'ed25519' ? null : 'sha256';
}

function predicateOf({ provenance, ...record }: RunRecord): object {
  return {
    run: { id: record.id, started_at: record.started_at, finished_at: record.finished_at },
    source: { commit: provenance.source_commit, dirty: provenance.dirty, digest: provenance.source_digest },
    image: {
      name: provenance.image,
      id: provenance.image_id,
      match: provenance.match,
      provenance_ok: provenance.provenance_ok,
    },
    environment: record.environment,
    verify_network: record.verify_network,
    fixture: { name: record.fixture.name, digest: record.fixture.digest },
    replay: record.replay,
    verdict: record.verdict,
    baseline: record.baseline,
    tests: record.tests,
    launcher: record.launcher,
    engine: record.engine,
  };
}

/** The bundle for attestation.json. `sealDigest` is the hex SHA-256 of SHA256SUMS. */
export function attest({ privateKey, hint }: SigningKey, record: RunRecord, sealDigest: string): object {
  const subject = [{ name: SEAL_NAME, digest: { sha256: sealDigest } }];
  const statement = { _type: STATEMENT_TYPE, subject, predicateType: PREDICATE_TYPE, predicate: predicateOf(record) };
  const payload = Buffer.from(JSON.stringify(statement));
  const sig = sign(hashFor(privateKey), signedBytes(payload), privateKey).toString('base64');
  return {
    mediaType: BUNDLE_TYPE,
    verificationMaterial: { publicKey: { hint } },
    dsseEnvelope: { payload: payload.toString('base64'), payloadType: PAYLOAD_TYPE, signatures: [{ sig }] },
  };
}

function parsed<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** What is wrong with a bundle. Without a key, it can only check that the bundle names this seal. */
export function attestationFaults(bundleText: string, sealDigest: string, publicKeyFile?: string): string[] {
  const key = publicKeyFile === undefined ? undefined : loadPublicKey(publicKeyFile);
  const envelope = parsed(bundleSchema, bundleText)?.dsseEnvelope;
  const statement = envelope && parsed(statementSchema, envelope.payload.toString());
  if (!envelope || !statement) return ['attestation.json is not a signed statement about a run'];
  const namesSeal = statement.subject.some(({ digest }) => digest.sha256 === sealDigest);
  const isSigned =
    !key || envelope.signatures.some(({ sig }) => verify(hashFor(key), signedBytes(envelope.payload), key, sig));
  return [
    ...(namesSeal ? [] : [`attestation.json is about another seal than this ${SEAL_NAME}`]),
    ...(isSigned ? [] : [`attestation.json is not signed by the key in ${publicKeyFile}`]),
  ];
}
