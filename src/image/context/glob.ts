// Patterns are not turned into regular expressions: those backtrack, and `*a*a*a*a*a*a*a*a*b` would take hours.

/** From the places in a text where one part of a pattern may start, the places where it may end. Both ascend. */
type Part = (text: string, starts: number[]) => number[];

const TOKEN = /\*\*\/?|\[(?:\\.|[^\]\\])+\]|[^*?[\\]+|\\?./gsu;
const PLAIN = /^[^*?[\\]/;

function literal(word: string): Part {
  return (text, starts) => starts.filter((at) => text.startsWith(word, at)).map((at) => at + word.length);
}

function oneCharacter(set: string): Part {
  const expression = new RegExp(set, 'suy');
  return (text, starts) =>
    starts.flatMap((at) => {
      expression.lastIndex = at;
      return expression.test(text) ? expression.lastIndex : [];
    });
}

/** Any run of characters: within one name, of whole folders, or of anything. */
function run(kind: 'name' | 'folders' | 'anything'): Part {
  return (text, starts) => {
    const ends: number[] = [];
    for (let at = starts[0] ?? Infinity, next = 0, isOpen = false; at <= text.length; at++) {
      const afterSlash = text[at - 1] === '/';
      const isStart = starts[next] === at;
      while (starts[next] === at) next++;
      isOpen = isStart || (isOpen && !(kind === 'name' && afterSlash));
      if (isOpen && (kind !== 'folders' || isStart || afterSlash)) ends.push(at);
    }
    return ends;
  };
}

function partOf({ 0: token, index, input }: RegExpExecArray): Part {
  if (token.startsWith('**')) {
    // Docker takes `**.log` for any path that ends in `.log`.
    const isSuffix = index === 0 && token === '**' && !/[*?[\]\\]/.test(input.slice(2));
    return run(isSuffix || index + token.length === input.length ? 'anything' : 'folders');
  }
  if (token === '*') return run('name');
  if (token === '?') return oneCharacter('[^/]');
  if (token === '[' || token === '\\') throw new SyntaxError(`nothing ends this ${token}`);
  if (!token.startsWith('[')) return literal(token.replace(/^\\/, ''));
  return oneCharacter(token.replace(/\\(.)/gsu, (_, plain: string) => `\\u{${plain.codePointAt(0)?.toString(16)}}`));
}

/** A pattern of Go's `filepath.Match`, plus `**`. A match takes at most the pattern's length times the text's. */
export class Glob {
  readonly #parts: Part[];
  /** A text that lacks this cannot match, which is quick to see. */
  readonly #needed: string;

  /** Throws on a malformed pattern. */
  constructor(pattern: string) {
    this.#parts = Array.from(pattern.matchAll(TOKEN), partOf);
    this.#needed = pattern.match(TOKEN)?.findLast((token) => PLAIN.test(token)) ?? '';
  }

  matches(text: string): boolean {
    return text.includes(this.#needed) && this.prefixLengths(text).at(-1) === text.length;
  }

  /** The lengths of all the beginnings of a text that match, shortest first. */
  prefixLengths(text: string): number[] {
    return this.#parts.reduce((starts, part) => part(text, starts), [0]);
  }
}
