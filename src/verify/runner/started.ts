import { nameOf } from '../restore/paths.js';
import { SUPPORTED_RUNNERS } from './supported.js';

/** What may stand before a program: keywords, variables, flags, and programs that only start another. */
const PREFIX =
  /^(?:then|do|else|exec|env|time|\w+=.*|-.*|npx|yarn|pnpm|cross-env|nyc|c8|python[\d.]*|coverage|uv|poetry|pipenv|run)$/;

function runnerOf(command: string): string | undefined {
  const words = command.trim().replace(/^@/, '').split(/\s+/);
  const start = words.findIndex((word) => !PREFIX.test(word) && !PREFIX.test(nameOf(word)));
  const [program = '', ...rest] = start < 0 ? [] : words.slice(start);
  if (rest.includes('--version') || rest.includes('--help')) return undefined;
  return SUPPORTED_RUNNERS.map(({ name }) => name).find((name) => {
    const [first, second] = name.split(' ');
    return nameOf(program).replace(/^_/, '') === first && (second === undefined || rest.includes(second));
  });
}

/** The runners with a hook that shell text starts, as opposed to mentions: `pip install pytest` starts none. */
export function runnersStartedBy(shellText: string): string[] {
  const commands = shellText.replace(/(?<!\S)#.*/g, '').split(/[;&|(\n]/);
  return commands.flatMap((command) => runnerOf(command) ?? []);
}
