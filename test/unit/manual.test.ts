import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.js';
import { REPO } from '../support/cli.js';

const DOCS = readdirSync(join(REPO, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
const PAGES = ['README.md', ...DOCS.map((name) => join('docs', name))];

const CODE_BLOCK = /^ *```.*\n([\s\S]*?)^ *```$/gm;
/** `dogfood` where a shell would take it for a command: after a prompt, an operator or a workflow's `run:`. */
const COMMAND_LINE = /(?:^|\$|&&|\||run:) *(?:\w+=\S+ |npx (?:-\S+ )*)*dogfood (.*)/gm;
const SHELL_WORD = /(?:"[^"]*"|'[^']*'|\$\([^)]*\)|\S)+/g;
const ENDS_COMMAND = /^\d?[#|&;<>]/;

const read = (page) => readFileSync(join(REPO, page), 'utf8');
const prose = (text) => text.replace(CODE_BLOCK, '');
const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, first]) => first);

/** As GitHub makes them. */
function anchorsIn(text) {
  return captures(prose(text), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function brokenLinks(page, text) {
  return captures(prose(text), /\]\((?!\w+:)([^)]+)\)/g).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(REPO, target)) || (anchor && !anchorsIn(read(target)).includes(anchor));
  });
}

function argumentsOf(line) {
  const words = line.match(SHELL_WORD);
  const end = words.findIndex((word) => ENDS_COMMAND.test(word));
  return end < 0 ? words : words.slice(0, end);
}

/** The CLI's own parser reads each line, and nothing is run. */
function refusedCommands(text) {
  const code = captures(text, CODE_BLOCK).join('').replaceAll('\\\n', ' ');
  return captures(code, COMMAND_LINE).flatMap((line) => {
    try {
      createProgram(async () => {}).parse(argumentsOf(line), { from: 'user' });
      return [];
    } catch (error) {
      return error.exitCode === 0 ? [] : [`dogfood ${line}: ${error.message}`];
    }
  });
}

test.each(PAGES)('%s has no broken link, and no command line that dogfood refuses', (page) => {
  const text = read(page);
  expect([...brokenLinks(page, text), ...refusedCommands(text)]).toEqual([]);
});

test('a missing page and a missing heading are found', () => {
  const text = '[a](docs/none.md) [b](docs/running.md#none) [c](#none) [d](#limits) [e](https://example.test)';
  expect(brokenLinks('README.md', text)).toEqual(['docs/none.md', 'docs/running.md#none', '#none']);
});

test('an unknown command and an unknown flag are found', () => {
  const lines = [
    '$ dogfood walk',
    '- run: npx --no -- dogfood ls \\\n  --none',
    'dogfood diff last | git apply --3way',
  ];
  expect(refusedCommands(['```sh', ...lines, '```'].join('\n'))).toEqual([
    expect.stringContaining("unknown command 'walk'"),
    expect.stringContaining("unknown option '--none'"),
  ]);
});
