import { execFileSync, spawnSync } from 'node:child_process';
import { generateKeyPairSync, type KeyPairKeyObjectResult } from 'node:crypto';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { sha256 } from '../../../src/core/digest.js';
import { attest, attestationFaults, loadSigningKey } from '../../../src/evidence/signing/attestation.js';
import type { RunRecord } from '../../../src/record/run/run.js';
import { Project } from './project.js';

const SEAL = `${sha256('')}  run.json\n`;
const PASSWORD = 'made-up password';
const record = {
  id: 'run-1',
  verdict: 'passed',
  fixture: { name: 'taskqueue', digest: 'sha256:f' },
  provenance: { source_commit: 'c', source_digest: 'sha256:s', image_id: 'sha256:i', match: 'content' },
} as RunRecord;

let cosignFile: string;

beforeAll(() => {
  const fetch = 'micromamba create --quiet --yes --override-channels --channel conda-forge cosign=3 --prefix';
  const script = `. docker/dev/lib/common.sh; command -v cosign || { cached cosign-3 ${fetch} && echo "$CACHE_DIR/cosign-3/bin/cosign"; }`;
  cosignFile = execFileSync('bash', ['-c', script], { encoding: 'utf8' }).trim();
}, 300_000);
afterEach(() => vi.unstubAllEnvs());

function cosign(folder: Project, args: string[]): { status: number | null; stderr: string } {
  return spawnSync(cosignFile, args, {
    cwd: folder.root,
    env: { HOME: folder.root, COSIGN_PASSWORD: PASSWORD },
    encoding: 'utf8',
  });
}

function keysOf({ privateKey, publicKey }: KeyPairKeyObjectResult, options: object = {}): Project {
  return new Project({
    'cosign.key': privateKey.export({ type: 'pkcs8', format: 'pem', ...options }).toString(),
    'cosign.pub': publicKey.export({ type: 'spki', format: 'pem' }).toString(),
  });
}

const p256 = (): KeyPairKeyObjectResult => generateKeyPairSync('ec', { namedCurve: 'P-256' });

function cosignKeys(): Project {
  const folder = new Project();
  cosign(folder, ['generate-key-pair']);
  return folder;
}

const encryptedKeys = (): Project => keysOf(p256(), { cipher: 'aes-256-cbc', passphrase: PASSWORD });

function bundleBy(keys: Project): string {
  return JSON.stringify(attest(loadSigningKey(keys.path('cosign.key')), record, sha256(SEAL)));
}

test.each([
  ['P-256', () => keysOf(p256(), { type: 'sec1' })],
  ['Ed25519', () => keysOf(generateKeyPairSync('ed25519'))],
  ['encrypted PEM', encryptedKeys],
  ["cosign's own", cosignKeys],
])('cosign accepts a bundle made with a key of kind %s, for this seal only', (_, makeKeys) => {
  vi.stubEnv('COSIGN_PASSWORD', PASSWORD);
  const folder = makeKeys();
  const bundle = bundleBy(folder);
  folder.write({ 'attestation.json': bundle, SHA256SUMS: SEAL, other: `${SEAL}\n` });
  const verify =
    'verify-blob-attestation --key cosign.pub --bundle attestation.json --type urn:dogfood:run:v1 --insecure-ignore-tlog';
  expect(cosign(folder, [...verify.split(' '), 'SHA256SUMS'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('Verified OK'),
  });
  expect(cosign(folder, [...verify.split(' '), 'other']).status).toBe(1);
  expect(attestationFaults(bundle, sha256(SEAL), folder.path('cosign.pub'))).toEqual([]);
});

test('the statement binds source, image, fixture and verdict, and an edit breaks its signature', () => {
  const keys = keysOf(p256());
  const bundle = JSON.parse(bundleBy(keys));
  const statement = atob(bundle.dsseEnvelope.payload);
  expect(JSON.parse(statement).predicate).toMatchObject({
    source: { commit: 'c', digest: 'sha256:s' },
    image: { id: 'sha256:i', match: 'content' },
    fixture: { digest: 'sha256:f' },
    verdict: 'passed',
  });
  bundle.dsseEnvelope.payload = btoa(statement.replace('passed', 'failed'));
  expect(attestationFaults(JSON.stringify(bundle), sha256(SEAL), keys.path('cosign.pub'))).toEqual([
    expect.stringContaining('not signed'),
  ]);
});

test('another seal, another key and a damaged bundle are faults', () => {
  const bundle = bundleBy(keysOf(p256()));
  expect(attestationFaults(bundle, sha256(SEAL))).toEqual([]);
  expect(attestationFaults(bundle, sha256('other'))).toEqual([expect.stringContaining('another seal')]);
  for (const other of [p256(), generateKeyPairSync('ed25519')]) {
    expect(attestationFaults(bundle, sha256(SEAL), keysOf(other).path('cosign.pub'))).toEqual([
      expect.stringContaining('not signed'),
    ]);
  }
  for (const text of ['', 'null', bundle.slice(0, -9)]) expect(attestationFaults(text, sha256(SEAL))).toHaveLength(1);
});

test.each([
  ['cannot read', () => new Project().path('absent')],
  ['is not a PEM private key', () => new Project({ key: 'text' }).path('key')],
  ['is a public key', () => keysOf(p256()).path('cosign.pub')],
  ['of type secp384r1', () => keysOf(generateKeyPairSync('ec', { namedCurve: 'P-384' })).path('cosign.key')],
  ['COSIGN_PASSWORD does not open it', () => encryptedKeys().path('cosign.key')],
  ['COSIGN_PASSWORD does not open it', () => cosignKeys().path('cosign.key')],
])('a bad key is a usage error: %s', (message, makeFile) => {
  vi.stubEnv('COSIGN_PASSWORD', 'wrong');
  const error = expect.objectContaining({ kind: 'usage', message: expect.stringContaining(message) });
  expect(() => loadSigningKey(makeFile())).toThrow(error);
});
