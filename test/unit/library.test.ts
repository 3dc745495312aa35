import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import * as library from '../../dist/index.js';
import { resolveSettings } from '../../src/context/settings.js';
import { FUNCTIONS } from '../../src/options/functions.js';
import { resolveTask } from '../../src/run/plan/task.js';
import { shellProject } from '../support/cli.js';
import { tempFolder } from '../support/temp.js';
import { runsOf, storeSuite } from './report/records.js';

vi.stubEnv('DOCKER_HOST', 'unix:///nonexistent/docker.sock');

const refusalOf = (name, ...given) =>
  (async () => Reflect.get(library, name)(...given))().then(
    () => expect.unreachable(`${name} took its options`),
    (error) => error,
  );

test.each([
  [{ maxTotalCost: 1 }, 'run() has no option "maxTotalCost"; it is an option of suite(), resumeSuite(), compare()'],
  [{ repeat: 5, minPassRate: 0.9 }, /no option "repeat"; it is an option of .*suite\(\).*\n.*no option "minPassRate"/],
  [{ files: { 'a.txt': 'a' } }, 'run() has no option "files"; it is an option of report()'],
])('run refuses %j, and creates nothing', async (options, message) => {
  const source = shellProject();
  const error = await refusalOf('run', { source, fixture: join(source, 'task'), prompt: 'true', ...options });
  expect(error).toBeInstanceOf(library.DogfoodError);
  expect(error).toMatchObject({
    kind: 'usage',
    code: 'bad_option',
    hint: expect.stringContaining('fixture, workspace'),
  });
  expect(error.message).toMatch(message);
  expect(readdirSync(source).sort()).toEqual(['dogfood.toml', 'task']);
});

test.each(Object.entries(FUNCTIONS))('%s refuses every option that only other functions take', async (name, own) => {
  const namesOf = ({ options, hooks }) => [...Object.keys(options), ...hooks];
  const foreign = new Set(Object.values(FUNCTIONS).flatMap(namesOf));
  for (const key of namesOf(own)) foreign.delete(key);
  for (const key of foreign) {
    expect((await refusalOf(name, { [key]: true })).message).toContain(`${name}() has no option "${key}"; `);
  }
});

test.each([
  ['run', { timeOut: '1s' }, 'run() has no option "timeOut"; did you mean "timeout"?'],
  ['run', { timout: undefined }, 'run() has no option "timout"; did you mean "timeout"?'],
  ['run', { allowHost: ['a.test'] }, 'run() has no option "allowHost"; did you mean "allowHosts"?'],
  ['run', { noBuild: true }, 'run() has no option "noBuild"; did you mean "build"?'],
  ['suite', { max_total_cost: 1 }, 'suite() has no option "max_total_cost"; did you mean "maxTotalCost"?'],
  ['suite', { fixture: 'a' }, 'suite() has no option "fixture"; did you mean "fixtures"?'],
  ['run', { providerEnv: 'KEY' }, 'providerEnv must be a list of texts'],
  ['run', { nested: 'false' }, 'nested must be true or false'],
  ['run', { signal: new AbortController() }, 'signal must be an AbortSignal'],
  ['run', { shell: true }, 'shell must be { input }, with a readable stream'],
  ['run', 'fixtures/taskqueue', 'the options must be an object'],
  ['suite', {}, 'the option fixtures is missing'],
  ['show', {}, 'the option run is missing'],
])('%s(%j) is a bad option', async (name, options, message) => {
  expect(await refusalOf(name, options)).toMatchObject({ code: 'bad_option', message });
});

test.each([
  ['run', { timeout: Number.NaN }, /^timeout must be/],
  ['run', { model: 'a', vars: { model: 'b' } }, 'model and vars give model two different values'],
  ['check', { fixtures: [] }, 'fixtures must name at least one'],
  ['compare', { a: 'x', b: 'y', model: 'm', keep: 'failed' }, 'keep, model do not apply to two suites'],
  ['compare', { a: 'git:x', b: 'git:y', build: false }, 'build: false does not apply to two commits'],
  ['report', { targets: ['last'], files: { htm: 'a.html' } }, 'with the keys html, markdown and junit'],
])('%s(%j) is refused in the words of the library', async (name, options, message) => {
  expect((await refusalOf(name, options)).message).toMatch(message);
});

test('a second object of options is refused, and the index that map() adds is not', async () => {
  const { message } = await refusalOf('suite', { fixtures: ['a'] }, { maxTotalCost: 1 });
  expect(message).toBe('suite() takes one object, and was given two');
  expect([{ source: tempFolder() }].map(library.ls)).toEqual([{ runs: [] }]);
});

test('a function that is not async throws, and so does findSuite', () => {
  expect(() => library.ls({ timeout: 5 })).toThrow('ls() has no option "timeout"');
  expect(() => library.findSuite('last', { runDir: '.' })).toThrow('did you mean "runsDir"?');
  expect(library.ls({ source: tempFolder(), runsDir: undefined })).toEqual({ runs: [] });
});

describe("report's flags as options", () => {
  const stored = () => {
    const source = tempFolder();
    storeSuite(source, 's', runsOf('s', { a: '+-' }));
    return { source, targets: ['s'] };
  };

  test('write the files that they name, and no other', async () => {
    const options = stored();
    const junit = join(options.source, 'junit.xml');
    const { files, gate } = await library.report({ ...options, junit, minPassRate: '90%' });
    expect([files, gate.verdict]).toEqual([{ junit }, 'failed']);
    expect(readFileSync(junit, 'utf8')).toContain('<failure');
    expect(existsSync(join(options.source, '.dogfood/report.html'))).toBe(false);
  });

  test('do not take - for the name of a file', async () => {
    expect((await refusalOf('report', { ...stored(), markdown: '-' })).hint).toContain("render('markdown')");
  });
});

test('a prompt or a var that no placeholder takes gets a warning', () => {
  const source = tempFolder({ 'dogfood.toml': '[subject]\ncommand = ["agent", "{promt}", "{mode}"]' });
  const options = { source, fixture: tempFolder(), prompt: 'Do it', vars: { mode: 'a', model: 'b' } };
  const { warnings } = resolveTask(resolveSettings(options), options);
  expect(warnings.map(({ message }) => /\{\w+\}/.exec(message)[0])).toEqual(['{prompt}', '{model}']);
});
