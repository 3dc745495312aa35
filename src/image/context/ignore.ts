import { posix } from 'node:path';
import { usageError } from '../../core/errors.js';
import { printable } from '../../core/text/format.js';
import { Glob } from './glob.js';

// The rules of .dockerignore, as BuildKit applies them: the last rule that matches a path, or a folder above it, wins.

interface Rule {
  pattern: string;
  glob: Glob;
  /** It starts with `!`. */
  keeps: boolean;
}

/** Without the slashes and dots that mean nothing at either end. */
export function cleanPath(path: string): string {
  return posix.normalize(path).replace(/^\/|\/$/g, '') || '.';
}

/** Not by `decode`: `docker build` refuses UTF-16 here, and the two must agree on what a context holds. */
function patternsIn(bytes: Uint8Array, file: string): string[] {
  const text = new TextDecoder().decode(bytes);
  const patterns = text.split('\n').flatMap((line) => (line.startsWith('#') ? [] : line.trim() || []));
  const endsLinesWithCr = !text.includes('\n') && text.trim().includes('\r');
  if (!endsLinesWithCr && !patterns.some((pattern) => /[\0\ufffd]/.test(pattern))) return patterns;
  // Such patterns would match nothing, and so let in the very files that they were meant to keep out.
  const message = `${file} is not UTF-8 text with LF or CRLF line ends, which is all that Docker reads`;
  throw usageError('bad_dockerignore', message, 'Save it as UTF-8. In Windows PowerShell, > writes UTF-16.');
}

function parseRule(line: string, file: string): Rule {
  const keeps = line.startsWith('!');
  const pattern = cleanPath(line.slice(Number(keeps)).trim());
  try {
    return { pattern, keeps, glob: new Glob(pattern) };
  } catch {
    const hint = 'Close each [ with ], or put \\ before it.';
    throw usageError('bad_dockerignore', `${file} has a malformed pattern: ${printable(line)}`, hint);
  }
}

export class IgnoreRules {
  readonly #rules: Rule[];
  /** By folder, the last rule that matches it or one above it. */
  readonly #lastMatch = new Map<string, number>();

  constructor(bytes: Uint8Array, file: string) {
    this.#rules = patternsIn(bytes, file).map((line) => parseRule(line, file));
  }

  ignores(path: string): boolean {
    return this.#rules.length > 0 && this.#rules[this.#decidingRule(path)]?.keeps === false;
  }

  /** Whether an ignored folder has to be searched, because a later `!` rule could name something in it. */
  mayKeepBelow(folder: string): boolean {
    return this.#rules.slice(this.#decidingRule(folder) + 1).some(({ keeps, pattern }) => {
      const fixed = pattern.replace(/[*?[\\].*/s, '');
      // A set such as [^a] matches a slash too.
      const deep = /\*\*|\[/.test(pattern) || pattern.split('/').length > folder.split('/').length;
      return keeps && deep && (fixed.startsWith(`${folder}/`) || (fixed !== pattern && folder.startsWith(fixed)));
    });
  }

  #decidingRule(path: string): number {
    const parent = path.slice(0, Math.max(0, path.lastIndexOf('/')));
    const inherited = this.#lastMatch.get(parent) ?? (parent === '' ? -1 : this.#decidingRule(parent));
    this.#lastMatch.set(parent, inherited);
    for (let at = this.#rules.length - 1; at > inherited; at--) if (this.#rules[at]?.glob.matches(path)) return at;
    return inherited;
  }
}
