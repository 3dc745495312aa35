import { posix } from 'node:path';
import { usageError } from '../../core/errors.js';

// The rules of .dockerignore, as BuildKit applies them: the last rule that matches a path, or a folder above it, wins.

interface Rule {
  pattern: string;
  matcher: RegExp;
  /** It starts with `!`. */
  keeps: boolean;
}

const TOKEN = /\*\*\/?|\\.|\[(?:\\.|[^\]\\])+\]|./gsu;

function escaped(character: string): string {
  return /[\w/]/.test(character) ? character : `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

/** A pattern of Go's `filepath.Match`, plus `**`. Throws on a malformed one. */
export function globExpression(pattern: string): RegExp {
  const source = pattern.replace(TOKEN, (token, at: number) => {
    if (token.startsWith('**')) return at + token.length === pattern.length ? '.*' : '(?:.*/)?';
    if (token === '*') return '[^/]*';
    if (token === '?') return '[^/]';
    if (token === '[' || token === '\\') return token;
    if (token.startsWith('[')) return `[${token.slice(1, -1).replace(/\\(.)/gsu, (_, plain) => escaped(plain))}]`;
    return escaped(token.replace(/^\\/, ''));
  });
  return new RegExp(`^${source}$`, 'su');
}

/** Without the slashes and dots that mean nothing at either end. */
export function cleanPath(path: string): string {
  return posix.normalize(path).replace(/^\/|\/$/g, '') || '.';
}

function parseRule(line: string, file: string): Rule {
  const keeps = line.startsWith('!');
  const pattern = cleanPath(line.slice(Number(keeps)).trim());
  try {
    return { pattern, keeps, matcher: globExpression(pattern) };
  } catch {
    const hint = 'Close each [ with ], or put \\ before it.';
    throw usageError('bad_dockerignore', `${file} has a malformed pattern: ${line}`, hint);
  }
}

export class IgnoreRules {
  readonly #rules: Rule[];
  /** By folder, the last rule that matches it or one above it. */
  readonly #lastMatch = new Map<string, number>();

  constructor(bytes: Uint8Array, file: string) {
    // Docker reads this file as UTF-8 alone, so we must not take it for UTF-16 as `decode` could.
    const lines = new TextDecoder().decode(bytes).split('\n');
    this.#rules = lines
      .filter((line) => !line.startsWith('#') && line.trim())
      .map((line) => parseRule(line.trim(), file));
  }

  ignores(path: string): boolean {
    return this.#rules.length > 0 && this.#rules[this.#decidingRule(path)]?.keeps === false;
  }

  /** Whether an ignored folder has to be searched, because a later `!` rule could name something in it. */
  mayKeepBelow(folder: string): boolean {
    return this.#rules.slice(this.#decidingRule(folder) + 1).some(({ keeps, pattern }) => {
      const fixed = pattern.replace(/[*?[\\].*/s, '');
      const deep = pattern.includes('**') || pattern.split('/').length > folder.split('/').length;
      return keeps && deep && (fixed.startsWith(`${folder}/`) || (fixed !== pattern && folder.startsWith(fixed)));
    });
  }

  #decidingRule(path: string): number {
    const parent = path.slice(0, Math.max(0, path.lastIndexOf('/')));
    const inherited = this.#lastMatch.get(parent) ?? (parent === '' ? -1 : this.#decidingRule(parent));
    this.#lastMatch.set(parent, inherited);
    for (let at = this.#rules.length - 1; at > inherited; at--) if (this.#rules[at]?.matcher.test(path)) return at;
    return inherited;
  }
}
