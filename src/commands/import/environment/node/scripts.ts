import picomatch from 'picomatch';
import { forEachChild, parse, type SyntaxNode } from 'unbash';

type Scripts = ReadonlyMap<string, string>;

const MOST_STEPS = 100;
const ONE_SCRIPT =
  /^(?:npm|pnpm|yarn|node --run)(?: run(?:-script)?| -s| --silent)* (\S+)(?: -s| --silent)?(?: --(?= ))?(.*)$/s;
const MANY_SCRIPTS = /^(?:run-[sp]|npm-run-all2?) (.*)/s;

function commandsIn(line: string): string[] {
  const within = (node: SyntaxNode): string[] => {
    if (node.type === 'Command') return [line.slice(node.pos, node.end)];
    const found: string[] = [];
    forEachChild(node, (child) => void found.push(...within(child)));
    return found;
  };
  return within(parse(line));
}

/** The programs that a script starts, through any other scripts. Each is read once, so a circle ends. */
export function stepsOf(name: string, scripts: Scripts, seen = new Set<string>()): string[] {
  if (seen.has(name) || seen.size > MOST_STEPS) return [];
  seen.add(name);
  const lines = [`pre${name}`, name, `post${name}`].flatMap((one) => scripts.get(one) ?? []);
  return lines.flatMap(commandsIn).flatMap((command) => {
    const [, script = '', rest = ''] = ONE_SCRIPT.exec(command) ?? [];
    if (scripts.has(script)) return stepsOf(script, scripts, seen).map((step) => step + rest);
    const globs = MANY_SCRIPTS.exec(command)?.[1]?.match(/(?<![^\s"'])\w[^\s"']*/g);
    const named = globs?.flatMap((glob) => [...scripts.keys()].filter((one) => picomatch.isMatch(one, glob)));
    return named?.flatMap((one) => stepsOf(one, scripts, seen)) ?? command;
  });
}
