import { nameFromBytes } from '../../core/disk/names.js';

const HEADER = 'diff --git ';

export interface PatchPart {
  /** Undefined for the comments at the top. */
  path: string | undefined;
  /** Whole lines, with one character for each byte. */
  latin1: string;
}

/** `diff --git a/NAME b/NAME` holds the name twice, as `quotePath` wrote it. */
function pathIn(part: string): string {
  const both = part.slice(HEADER.length, part.indexOf('\n'));
  const name = both.slice(Math.ceil(both.length / 2)).replace(/^"?b\/|"$/g, '');
  const bytes = name.replace(/\\([0-3][0-7]{2})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  return nameFromBytes(Buffer.from(bytes, 'latin1'));
}

function* wholeLines(chunks: Iterable<Buffer>): Generator<string> {
  let rest = '';
  for (const chunk of chunks) {
    const end = chunk.lastIndexOf('\n') + 1;
    if (end > 0) yield rest + chunk.toString('latin1', 0, end);
    rest = (end > 0 ? '' : rest) + chunk.toString('latin1', end);
  }
  if (rest !== '') yield rest;
}

/** Says which file each part of one of our patches is about. A large file comes in several parts. */
export function* splitPatch(chunks: Iterable<Buffer>): Generator<PatchPart> {
  let path: string | undefined;
  for (const lines of wholeLines(chunks)) {
    for (const latin1 of lines.split(/(?<=\n)(?=diff --git )/)) {
      if (latin1.startsWith(HEADER)) path = pathIn(latin1);
      yield { path, latin1 };
    }
  }
}
