import { Glob } from '../context/glob.js';

// The syntax of a Dockerfile. What we cannot read, we pass over, and the builder reports it.
// dockerfile-ast does not fit: it takes `$((1<<2))` for a here-document, and so misses every later instruction.
// It would also add 227 KB and about 10 ms to every start.

export interface Instruction {
  /** In upper case. */
  keyword: string;
  /** `--name=value`, in order. */
  flags: [string, string][];
  /** What follows the flags. */
  rest: string;
  /** The whole instruction, with its here-documents. */
  text: string;
}

export type Variables = ReadonlyMap<string, string>;

const WORD = /(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|\S)+/g;
const HERE_DOCUMENT = /^\d*<<(-?)(["']?)([^<"']+)\2$/;
const ARITHMETIC = /\(\((?:[^()]|\([^()]*\))*\)\)/g;
const EXPANSION = /\\(.)|'([^']*)'|"|\$(\w+)|\$\{(\w+)(?:(:?[-+?]|##?|%%?)((?:[^{}]|\{[^{}]*\})*))?\}/g;

export function wordsOf(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** The `# name=value` lines at the very top. */
export function directivesOf(text: string): Map<string, string> {
  const [top = ''] = /^(?:[ \t]*#[ \t]*(?:syntax|escape|check)[ \t]*=.*\r?\n)*/i.exec(text) ?? [];
  return new Map(
    [...top.matchAll(/(\w+)[ \t]*=[ \t]*(\S*).*/g)].map(([, name = '', value = '']) => [name.toLowerCase(), value]),
  );
}

function parseLine(text: string): Instruction {
  const [, keyword = '', flags = '', rest = ''] = /^\s*(\S*)((?:\s+--(?:"[^"]*"|\S)+)*)\s*(.*)$/s.exec(text) ?? [];
  const pairs = wordsOf(flags).map((flag): [string, string] => [
    flag.slice(2).replace(/=.*/, ''),
    flag.replace(/^[^=]*=?/, ''),
  ]);
  return { keyword: keyword.toUpperCase(), flags: pairs, rest: rest.trim(), text };
}

export function instructionsOf(text: string): Instruction[] {
  const continued = directivesOf(text).get('escape') === '`' ? /`[ \t]*$/ : /\\[ \t]*$/;
  const lines = text.split(/\r?\n/).reverse();
  const instructions: Instruction[] = [];
  let joined = '';
  for (let line = lines.pop(); line !== undefined; line = lines.pop()) {
    if (/^\s*(#|$)/.test(line)) continue;
    joined += line.replace(continued, '');
    if (continued.test(line)) continue;
    const instruction = parseLine(joined);
    const takesHereDocuments = /^(RUN|COPY|ADD|ONBUILD)$/.test(instruction.keyword);
    for (const word of takesHereDocuments ? wordsOf(instruction.rest.replace(ARITHMETIC, '')) : []) {
      const [, dash, , end] = HERE_DOCUMENT.exec(word) ?? [];
      for (let body = end && lines.pop(); body !== undefined; body = lines.pop()) {
        instruction.text += `\n${body}`;
        if ((dash ? body.replace(/^\t+/, '') : body) === end) break;
      }
    }
    instructions.push(instruction);
    joined = '';
  }
  return joined ? [...instructions, parseLine(joined)] : instructions;
}

export function flagOf({ flags }: Instruction, name: string): string | undefined {
  return flags.find(([key]) => key === name)?.[1];
}

export function mountsOf({ flags }: Instruction): Record<string, string | undefined>[] {
  const options = (mount: string): string[][] =>
    mount
      .replace(/["']/g, '')
      .split(',')
      .map((option) => option.split('='));
  return flags.filter(([key]) => key === 'mount').map(([, mount]) => Object.fromEntries(options(mount)));
}

/** `${A#x}` and its kin, in which only `*` and `?` are special, and match a slash too. */
function trimmed(value: string, operator: string, pattern: string): string {
  const atStart = operator.startsWith('#');
  const oriented = (text: string): string => (atStart ? text : [...text].reverse().join('')).replaceAll('/', '\0');
  const glob = new Glob(oriented(pattern).replace(/[[\\]/g, '\\$&').replace(/\*+/g, '*'));
  const length = glob.prefixLengths(oriented(value)).at(operator.length === 2 ? -1 : 0) ?? 0;
  return atStart ? value.slice(length) : value.slice(0, value.length - length);
}

/** One word, with its quotes removed and its variables filled in. */
export function expand(word: string, variables: Variables): string {
  return word.replace(EXPANSION, (_, escaped, quoted, bare, braced, operator: string = '', operand = '') => {
    if (!bare && !braced) return escaped ?? quoted ?? '';
    const value = variables.get(bare ?? braced);
    const isSet = operator.startsWith(':') ? Boolean(value) : value !== undefined;
    if (operator.endsWith('-') && !isSet) return expand(operand, variables);
    if (operator.endsWith('+')) return isSet ? expand(operand, variables) : '';
    return /^[#%]/.test(operator) ? trimmed(value ?? '', operator, operand) : (value ?? '');
  });
}
