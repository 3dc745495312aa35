import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';

const SEEDED = { seed: 20, numRuns: 150 };
const KEY = 'sk-made/up+key_0123456789"é';
const secrets = fc.string({ minLength: 12, maxLength: 70, unit: 'grapheme-ascii' }).filter((s) => new Set(s).size > 8);
const cuts = fc.array(fc.nat(400), { maxLength: 12 });

function streamed(masker, bytes, places, options) {
  const stream = masker.stream(options);
  const edges = [0, ...places.map((at) => at % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  const parts = edges.slice(1).map((end, index) => stream.push(bytes.subarray(edges[index], end)));
  return Buffer.concat([...parts, stream.end()]);
}

describe('a secret is masked', () => {
  test.each([
    ['plain', KEY],
    ['URL-encoded', encodeURIComponent(KEY)],
    ['URL-encoded in lower case', encodeURIComponent(KEY).toLowerCase()],
    ['as a form field', new URLSearchParams({ k: KEY }).toString().slice(2)],
    ['JSON-escaped', JSON.stringify(KEY).slice(1, -1)],
    ['JSON-escaped to ASCII, slashes too', 'sk-made\\/up+key_0123456789\\"\\u00e9'],
  ])('%s', (_name, form) => {
    expect(new Masker({ KEY }).text(`<${form}>`)).toBe('<[masked KEY]>');
  });

  test('in base64, at any offset, in either alphabet, wrapped or not', () => {
    const encodings = fc.constantFrom('base64', 'base64url');
    fc.assert(
      fc.property(secrets, fc.string({ maxLength: 70 }), encodings, fc.boolean(), (secret, lead, encoding, wrap) => {
        const encoded = Buffer.from(`${lead}${secret}\n`).toString(encoding);
        const text = wrap ? encoded.replace(/.{76}/g, '$&\n') : encoded;
        expect(new Masker({ S: secret }).text(text)).toContain('[masked S]');
      }),
      SEEDED,
    );
  });

  test('however a stream is cut, and nothing else is touched', () => {
    fc.assert(
      fc.property(
        secrets,
        fc.array(fc.uint8Array({ maxLength: 60 }), { minLength: 2, maxLength: 4 }),
        cuts,
        (secret, gaps, places) => {
          const join = (glue) => Buffer.concat(gaps.flatMap((gap, i) => (i ? [Buffer.from(glue), gap] : [gap])));
          expect(streamed(new Masker({ S: secret }), join(secret), places)).toEqual(join('[masked S]'));
        },
      ),
      SEEDED,
    );
  });

  test('to the same length, for files', () => {
    const masked = streamed(new Masker({ KEY }), Buffer.from(`a${KEY}b`), [9], { sameLength: true });
    expect(masked.toString()).toBe(`a${'*'.repeat(Buffer.byteLength(KEY))}b`);
  });

  test('whole, when it begins with another', () => {
    const masker = new Masker({ SHORT: 'abcdefgh12', LONG: 'abcdefgh12345' });
    expect(streamed(masker, Buffer.from('abcdefgh12345 abcdefgh12'), [10]).toString()).toBe(
      '[masked LONG] [masked SHORT]',
    );
  });

  test('when it is as long as a private key', () => {
    const pem = Array.from({ length: 60 }, (_, i) => Buffer.from(`line ${i} `.repeat(6)).toString('base64')).join('\n');
    expect(new Masker({ PEM: pem }).text(JSON.stringify(pem))).toBe('"[masked PEM]"');
  });

  test('in the keys and values of JSON', () => {
    expect(new Masker({ KEY }).json({ [KEY]: [1, null, `x${KEY}`] })).toEqual({
      '[masked KEY]': [1, null, 'x[masked KEY]'],
    });
  });
});

test('a stream holds back nothing that cannot begin a secret', () => {
  const stream = new Masker({ KEY }).stream();
  expect(stream.push(Buffer.from('a line that ends in s\n')).toString()).toBe('a line that ends in s\n');
  expect(stream.push(Buffer.from('then sk-ma')).toString()).toBe('then ');
  expect(stream.end().toString()).toBe('sk-ma');
});

test('an interactive stream echoes the first few typed characters, and never the whole secret', () => {
  const stream = new Masker({ KEY }).stream({ interactive: true });
  const shown = [...`${KEY} sk!`].map((character) => stream.push(Buffer.from(character)).toString());
  expect(shown[0]).toBe('s');
  expect(shown.join('')).toBe('sk-m[masked KEY] sk!');
});

test('in a record, only free text is masked, even if a value is one of our own words', () => {
  const masker = new Masker({ A: 'complete', B: 'warnings' });
  const record = { verdict: 'incomplete', warnings: [{ code: 'warnings', message: 'complete' }] };
  expect(masker.record({ ...record, vars: { code: 'complete' } })).toEqual({
    verdict: 'incomplete',
    warnings: [{ code: 'warnings', message: '[masked A]' }],
    vars: { code: '[masked A]' },
  });
});
