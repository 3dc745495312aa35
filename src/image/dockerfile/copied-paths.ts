import { Glob } from '../context/glob.js';
import { cleanPath } from '../context/ignore.js';
import { flagOf, type Instruction, instructionsOf, mountsOf, wordsOf } from './instructions.js';

function sourcesOf(instruction: Instruction): string[] {
  const { keyword, rest } = instruction;
  if (keyword === 'ONBUILD')
    return instructionsOf(rest)
      .filter((inner) => inner.keyword !== 'ONBUILD')
      .flatMap(sourcesOf);
  if (keyword === 'RUN') {
    const binds = mountsOf(instruction).filter(({ type = 'bind', from }) => type === 'bind' && !from);
    return binds.map(({ source, src }) => source ?? src ?? '.');
  }
  if ((keyword !== 'COPY' && keyword !== 'ADD') || flagOf(instruction, 'from')) return [];
  const words = /^\[\s*"/.test(rest) ? (rest.match(/"(?:\\.|[^"\\])*"?/g) ?? []) : wordsOf(rest);
  return words.slice(0, -1).map((word) => word.replace(/["']/g, ''));
}

/** A pattern for each name in a source's path, up to the first that could spell anything. */
function patternsOf(source: string): Glob[] {
  const open = source.search(/[$\\]|\*\*/);
  const path = cleanPath(`/${open < 0 ? source : source.slice(0, source.lastIndexOf('/', open) + 1)}`);
  try {
    return path === '.' ? [] : path.split('/').map((name) => new Glob(name));
  } catch {
    return [];
  }
}

/** Which paths of a context some instructions could read. In doubt, they could. */
export class CopiedPaths {
  readonly #sources: Glob[][];

  constructor(instructions: Instruction[]) {
    this.#sources = instructions.flatMap(sourcesOf).map(patternsOf);
  }

  /** Whether the path is a source, lies below one or leads to one. */
  covers(path: string): boolean {
    return this.#sourcesAlong(path).length > 0;
  }

  /** Whether a link at this path would be followed. One below a source is copied as a link. */
  follows(path: string): boolean {
    return this.#sourcesAlong(path).some((patterns) => patterns.length >= path.split('/').length);
  }

  #sourcesAlong(path: string): Glob[][] {
    const names = path.split('/');
    return this.#sources.filter((patterns) => names.every((name, at) => patterns[at]?.matches(name) ?? true));
  }
}
