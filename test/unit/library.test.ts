import { expect, test } from 'vitest';
import { resolveSettings } from '../../src/context/settings.js';
import { ls, run, show, suite } from '../../src/index.js';
import { resolveTask } from '../../src/run/plan/task.js';
import { tempFolder } from '../support/temp.js';

test.each([
  [run, { timeOut: '1s' }, 'there is no option "timeOut"; did you mean "timeout"?'],
  [run, { providerEnv: 'KEY' }, 'providerEnv must be a list of texts'],
  [run, 'fixtures/taskqueue', 'the options must be an object'],
  [suite, {}, 'the option fixtures is missing'],
])('bad options reject with their cause (%#)', async (work, options, message) => {
  await expect(work(options)).rejects.toMatchObject({ code: 'bad_option', message });
});

test('a function that is not async throws, and takes options that are meant for another', () => {
  expect(() => show({})).toThrow('the option run is missing');
  const shared = { source: tempFolder(), timeout: 5, signal: new AbortController().signal, onEvent() {} };
  expect(ls(shared)).toEqual({ runs: [] });
});

test('a prompt or a var that no placeholder takes gets a warning', () => {
  const source = tempFolder({ 'dogfood.toml': '[subject]\ncommand = ["agent", "{promt}", "{mode}"]' });
  const options = { source, fixture: tempFolder(), prompt: 'Do it', vars: { mode: 'a', model: 'b' } };
  const { warnings } = resolveTask(resolveSettings(options), options);
  expect(warnings.map(({ message }) => /\{\w+\}/.exec(message)[0])).toEqual(['{prompt}', '{model}']);
});
