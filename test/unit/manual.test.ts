import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { referencePages } from '../../scripts/reference.js';
import { createProgram } from '../../src/cli/program.js';
import { REPO } from '../support/cli.js';

const DOCS = readdirSync(join(REPO, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
const PAGES = ['README.md', 'CHANGELOG.md', ...DOCS.map((name) => join('docs', name))];

const CODE_BLOCK = /^ *```.*\n([\s\S]*?)^ *```$/gm;
/** `dogfood` where a shell would take it for a command: after a prompt, an operator or a workflow's `run:`. */
const COMMAND_LINE = /(?:^|\$|&&|\||run:) *(?:\w+=\S+ |npx (?:-\S+ )*)*dogfood (.*)/gm;
const SHELL_WORD = /(?:"[^"]*"|'[^']*'|\$\([^)]*\)|\S)+/g;
const ENDS_COMMAND = /^\d?[#|&;<>]/;

const read = (page) => readFileSync(join(REPO, page), 'utf8');
const prose = (text) => text.replace(CODE_BLOCK, '');
const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, first]) => first);

/** Each match in the files of these folders. */
const found = (pattern, ...folders) =>
  execFileSync('grep', ['-rohIE', pattern, ...folders], { cwd: REPO, encoding: 'utf8' })
    .trim()
    .split('\n');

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

/** `IMAGE` or `$N` stands for a value, and need not be a valid one. */
const isAboutPlaceholder = (line, { message }) => / [A-Z]+\b|\$/.test(line) && message.includes(' must be ');

/** The CLI's own parser reads each line, and nothing is run. */
async function refusedCommands(text) {
  const code = captures(text, CODE_BLOCK).join('').replaceAll('\\\n', ' ');
  const refusals = captures(code, COMMAND_LINE).map((line) =>
    createProgram(async () => {})
      .parseAsync(argumentsOf(line), { from: 'user' })
      .then(
        () => [],
        (error) =>
          error.exitCode === 0 || isAboutPlaceholder(line, error) ? [] : [`dogfood ${line}: ${error.message}`],
      ),
  );
  return (await Promise.all(refusals)).flat();
}

test.each(PAGES)('%s has no broken link, and no command line that dogfood refuses', async (page) => {
  const text = read(page);
  expect([...brokenLinks(page, text), ...(await refusedCommands(text))]).toEqual([]);
});

test.each(Object.entries(referencePages()))('%s is that of the code; `npm run reference` writes it', (page, text) => {
  expect(read(page)).toBe(text);
});

test('each page that a message or a script names exists', () => {
  const named = found('docs/[a-z/-]+\\.md', 'src', 'scripts', 'docker', 'bench');
  expect(named.length).toBeGreaterThan(0);
  expect(named.filter((page) => !existsSync(join(REPO, page)))).toEqual([]);
});

test('each warning and caveat in the manual is one that the code gives', () => {
  const cells = captures(read('docs/reference/warnings.md'), /^\| (`.*?) \|/gm).join();
  const codes = captures(cells, /`(\w+)`/g);
  const quoted = found("'[a-z_]+'", 'src');
  expect(codes.length).toBeGreaterThan(0);
  expect(codes.filter((code) => !quoted.includes(`'${code}'`))).toEqual([]);
});

test('a missing page and a missing heading are found', () => {
  const text = '[a](docs/none.md) [b](docs/running.md#none) [c](#none) [d](#limits) [e](https://example.test)';
  expect(brokenLinks('README.md', text)).toEqual(['docs/none.md', 'docs/running.md#none', '#none']);
});

test('an unknown command, an unknown flag and an unused flag are found', async () => {
  const lines = [
    '$ dogfood walk',
    '- run: npx --no -- dogfood ls \\\n  --none',
    'dogfood compare one other --retries 2',
    'dogfood diff last | git apply --3way',
  ];
  expect(await refusedCommands(['```sh', ...lines, '```'].join('\n'))).toEqual([
    expect.stringContaining("unknown command 'walk'"),
    expect.stringContaining("unknown option '--none'"),
    expect.stringContaining('--retries does not apply'),
  ]);
});
