import type { InitOptions, InitResult } from '../../commands/init/init.js';
import { shellQuote } from '../../core/text.js';
import { type CommandSpec, flag } from '../command.js';
import type { Line } from '../terminal.js';
import { field, shortPath } from '../views/layout.js';
import { warningLines } from '../views/notes.js';

const FOUND: Record<InitResult['kind'], string> = {
  node: 'a Node project',
  python: 'a Python project',
  other: 'a project that is neither Node nor Python',
  preset: 'a preset',
};

function view({ root, kind, written, kept, fixture, warnings }: InitResult): Line[] {
  const source = shortPath(root) === '.' ? '' : ` --source ${shellQuote(shortPath(root))}`;
  return [
    `Set up ${FOUND[kind]}. Check how dogfood.toml starts it.`,
    ...written.flatMap((path) => field('wrote', path)),
    ...kept.flatMap((path) => field('kept', path)),
    ...field('next', `dogfood run${source} --fixture ${shellQuote(shortPath(fixture))}`),
    ...warnings.flatMap(warningLines),
  ];
}

export const initCommand: CommandSpec<InitOptions> = {
  usage: 'init',
  summary: 'write a config, a Dockerfile and a starter fixture; overwrites nothing',
  examples: ['dogfood init', 'dogfood init --preset opencode'],
  flags: [
    flag('--preset <name>', 'test a known agent: claude-code, codex, gemini-cli, opencode or pi'),
    flag('--base <image>', 'the image that the Dockerfile starts from'),
  ],
  async action(_args, flags, { terminal }) {
    const result = await (await import('../../commands/init/init.js')).init(flags);
    terminal.result(result, () => view(result));
    return 0;
  },
};
