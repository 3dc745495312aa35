// As much of the protobuf wire format as BuildKit's few messages need.

const VARINT = 0;
const BYTES = 2;
const FIXED_WIDTHS: Record<number, number> = { 1: 8, 5: 4 };

/** A decoded message, whose fields go by number. An absent field reads as zero or empty. */
export class Fields {
  readonly #values: [number, number | Buffer][] = [];

  constructor(bytes: Buffer) {
    let at = 0;
    const varint = (): number => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        const byte = bytes[at++] ?? 0;
        value += (byte & 0x7f) * scale;
        if (byte < 0x80) return value;
      }
    };
    while (at < bytes.length) {
      const key = varint();
      const length = key % 8 === VARINT ? undefined : (FIXED_WIDTHS[key % 8] ?? varint());
      this.#values.push([key >> 3, length === undefined ? varint() : bytes.subarray(at, at + length)]);
      at += length ?? 0;
    }
  }

  all(field: number): Buffer[] {
    return this.#values.flatMap(([key, value]) => (key === field && typeof value !== 'number' ? [value] : []));
  }

  text(field: number): string {
    return this.all(field)[0]?.toString() ?? '';
  }

  number(field: number): number {
    const value = this.#values.find(([key]) => key === field)?.[1];
    return typeof value === 'number' ? value : 0;
  }
}

function varintOf(value: bigint): number[] {
  return value < 0x80n ? [Number(value)] : [Number(value & 0x7fn) | 0x80, ...varintOf(value >> 7n)];
}

/** Numbers must be whole and not negative. */
export function encode(fields: Record<number, number | bigint | Buffer>): Buffer {
  const parts = Object.entries(fields).flatMap(([field, value]) => {
    const head = (type: number, number: number | bigint): Buffer =>
      Buffer.from([...varintOf(BigInt(Number(field) * 8 + type)), ...varintOf(BigInt(number))]);
    return Buffer.isBuffer(value) ? [head(BYTES, value.length), value] : [head(VARINT, value)];
  });
  return Buffer.concat(parts);
}
