import { timingSafeEqual } from 'node:crypto';

// NaCl's secretbox (XSalsa20 and Poly1305), in which cosign keeps its keys and which Node lacks.
// It only opens a local file, once, so it is written to be read rather than to be fast or constant in time.

const SIGMA = Buffer.from('expand 32-byte k');
const TAG_BYTES = 16;
/** The four columns, and then the four rows, each starting on the diagonal. */
const QUARTERS = [
  [0, 4, 8, 12],
  [5, 9, 13, 1],
  [10, 14, 2, 6],
  [15, 3, 7, 11],
  [0, 1, 2, 3],
  [5, 6, 7, 4],
  [10, 11, 8, 9],
  [15, 12, 13, 14],
] as const;

function initialState(key: Buffer, input: Buffer): Buffer {
  const sigma = (word: number): Buffer => SIGMA.subarray(word * 4, word * 4 + 4);
  return Buffer.concat([sigma(0), key.subarray(0, 16), sigma(1), input, sigma(2), key.subarray(16), sigma(3)]);
}

function twentyRounds(initial: Buffer): Buffer {
  const state = Buffer.from(initial);
  const word = (index: number): number => state.readInt32LE(index * 4);
  const mix = (target: number, a: number, b: number, shift: number): void => {
    const sum = (word(a) + word(b)) | 0;
    state.writeInt32LE(word(target) ^ ((sum << shift) | (sum >>> (32 - shift))), target * 4);
  };
  for (let round = 0; round < 20; round += 2) {
    for (const [a, b, c, d] of QUARTERS) {
      mix(b, a, d, 7);
      mix(c, b, a, 9);
      mix(d, c, b, 13);
      mix(a, d, c, 18);
    }
  }
  return state;
}

function keyStream(key: Buffer, nonce: Buffer, length: number): Buffer {
  const mixed = twentyRounds(initialState(key, nonce.subarray(0, 16)));
  const subkey = Buffer.concat([0, 5, 10, 15, 6, 7, 8, 9].map((word) => mixed.subarray(word * 4, word * 4 + 4)));
  const blocks = Array.from({ length: Math.ceil(length / 64) }, (_, counter) => {
    const input = Buffer.concat([nonce.subarray(16)], 16);
    input.writeUInt32LE(counter, 8);
    const initial = initialState(subkey, input);
    const block = twentyRounds(initial);
    for (let at = 0; at < 64; at += 4) block.writeInt32LE((block.readInt32LE(at) + initial.readInt32LE(at)) | 0, at);
    return block;
  });
  return Buffer.concat(blocks);
}

function littleEndian(bytes: Buffer): bigint {
  return bytes.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);
}

function poly1305(message: Buffer, key: Buffer): Buffer {
  const r = littleEndian(key.subarray(0, 16)) & 0x0ffffffc0ffffffc0ffffffc0fffffffn;
  let sum = 0n;
  for (let at = 0; at < message.length; at += 16) {
    sum = ((sum + littleEndian(Buffer.concat([message.subarray(at, at + 16), Buffer.of(1)]))) * r) % (2n ** 130n - 5n);
  }
  const tag = BigInt.asUintN(128, sum + littleEndian(key.subarray(16, 32)));
  return Buffer.from(tag.toString(16).padStart(32, '0'), 'hex').reverse();
}

/** Undefined if the key is wrong or the box was changed. */
export function openSecretBox(box: Buffer, nonce: Buffer, key: Buffer): Buffer | undefined {
  const sealed = box.subarray(TAG_BYTES);
  const stream = keyStream(key, nonce, 32 + sealed.length);
  if (!timingSafeEqual(poly1305(sealed, stream), box.subarray(0, TAG_BYTES))) return undefined;
  return Buffer.from(sealed.map((byte, at) => byte ^ stream.readUInt8(32 + at)));
}
