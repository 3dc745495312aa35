import type { CommandSpec } from '../../src/cli/command.js';
import { COMMANDS } from '../../src/cli/program.js';
import { type Declaration, flagOf, type Group, isRequired, type Option } from '../../src/options/declare.js';
import { FUNCTIONS } from '../../src/options/functions.js';
import { spellRefused } from '../../src/options/parse.js';
import { LAUNCH, PLACE } from '../../src/options/shared.js';
import { TASK } from '../../src/options/task.js';
import { aligned, code } from './markdown.js';

const INTRODUCTION = `# Commands

<!-- Written by \`npm run reference\`, from src/options. -->

Each command is also a function of [the library](../running.md#the-library), with an option for each flag and argument:

\`\`\`sh
dogfood suite fixtures --repeat 5 --var mode=fast
\`\`\`

\`\`\`js
await suite({ fixtures: ['fixtures'], repeat: 5, vars: { mode: 'fast' } });
\`\`\`

A flag overrides the config files, and a repeatable flag replaces the file's whole list. A path is relative to the
current folder. A command refuses any flag or option that is not its own. Every command also takes
[\`--output\`](../running.md#output), and these:`;

/** Listed once, for the commands that take all of them. */
const SHARED = [
  { title: 'Task flags', options: TASK, about: 'These shape one run, or each trial of a suite.' },
  {
    title: 'Launch flags',
    options: LAUNCH,
    about: 'These choose the image, and [grant access](../security.md#grants).',
  },
];

type Row = [name: string, option: Option];

function table(rows: Row[], inLibrary: (name: string) => boolean = () => true): string {
  const lines = rows.flatMap(([name, option]) => {
    const { syntax, help, helpIfOff, gather } = option;
    const meaning = [
      help.replace(/--[\w-]+/g, code),
      gather && '(repeatable)',
      syntax?.startsWith('-') && isRequired(option) && '(required)',
    ];
    const cells = [syntax ? code(syntax) : '', inLibrary(name) ? code(name) : '', meaning.filter(Boolean).join(' ')];
    const off = [code(flagOf(option).replace('--', '--no-')), code(`${name}: false`)];
    return helpIfOff ? [cells, [...off, helpIfOff]] : [cells];
  });
  return aligned(['command line', 'library', 'meaning'], lines);
}

function libraryLine([name, { options, hooks }]: [string, Declaration], onCommandLine: Group): string {
  const spelt = Object.keys(options).filter((key) => !(key in onCommandLine));
  const more = [...spelt, ...hooks].map(code).join(', ');
  return `${code(`${name}()`)}${more && `, which also takes ${more}`}`;
}

function section({ declaration: { command, options, modes = [] }, summary, examples }: CommandSpec): string[] {
  const functions = Object.entries<Declaration>(FUNCTIONS).filter(([, one]) => one.command === command);
  const inLibrary = (name: string): boolean =>
    functions.some(([, one]) => name in one.options || one.hooks.some((hook) => hook === name));
  const groups = SHARED.filter((group) => Object.keys(group.options).every((name) => name in options));
  const listed: Option[] = [PLACE, ...groups.map((group) => group.options)].flatMap(Object.values);
  const own = Object.entries(options).filter(([, option]) => !listed.includes(option));
  const links = groups.map(({ title }) => `[${title.toLowerCase()}](#${title.toLowerCase().replace(' ', '-')})`);
  const refusals = modes.map(({ phrase, refuses }) => {
    const flags = refuses.map((name) => code(spellRefused(options, name, 'flag')));
    return `- Refused ${phrase.replace(/^to /, 'for ').replace(/--[\w-]+/, code)}: ${flags.join(', ')}.`;
  });
  return [
    `## dogfood ${command}`,
    `${summary.replace(/^./, (first) => first.toUpperCase())}. In the library: ${functions.map((one) => libraryLine(one, options)).join('; or ')}.`,
    ['```sh', ...examples, '```'].join('\n'),
    own.length > 0 ? table(own, inLibrary) : '',
    links.length > 0 ? `It also takes the ${links.join(' and the ')}.` : '',
    refusals.join('\n'),
  ].filter(Boolean);
}

/** The manual's page of every command's flags and options. */
export function commandsPage(): string {
  const specs = COMMANDS.flatMap((spec) => ('commands' in spec ? spec.commands : spec));
  const shared = SHARED.flatMap(({ title, options, about }) => [`## ${title}`, about, table(Object.entries(options))]);
  return `${[INTRODUCTION, table(Object.entries(PLACE)), ...specs.flatMap(section), ...shared].join('\n\n')}\n`;
}
