import { isUtf8 } from 'node:buffer';

// File names are bytes. We hold them as strings, with each byte that is not UTF-8 as a lone surrogate
// (U+DC80 to U+DCFF), so that they survive maps and JSON and turn back into the same bytes.

export function nameFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let name = '';
  for (let at = 0; at < bytes.length; ) {
    const length = [1, 2, 3, 4].find((size) => isUtf8(bytes.subarray(at, at + size)));
    name += length ? bytes.toString('utf8', at, at + length) : String.fromCharCode(0xdc00 + bytes.readUInt8(at));
    at += length ?? 1;
  }
  return name;
}

export function nameToBytes(name: string): Buffer {
  if (name.isWellFormed()) return Buffer.from(name);
  return Buffer.concat([...name].map((c) => (c.isWellFormed() ? Buffer.from(c) : Buffer.of(c.charCodeAt(0) & 0xff))));
}

/** A path in the form that `node:fs` needs. */
export function osPath(path: string): string | Buffer {
  return path.isWellFormed() ? path : nameToBytes(path);
}

/** Whether `path` is `folder` or lies below it. Both must be normalised. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Whether a path is relative and made of plain names, so that joining it to a folder stays in that folder. */
export function isPlainPath(path: string): boolean {
  // Escaped bytes could spell other names than they seem to, so only the canonical spelling counts.
  const canonical = path.isWellFormed() || nameFromBytes(nameToBytes(path)) === path;
  return canonical && !/(^|\/)\.{0,2}(\/|$)|\0/.test(path);
}
