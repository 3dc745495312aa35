import { expect, test } from 'vitest';
import { Masker } from '../../../src/secrets/masker.js';
import { cleanMessage, failuresOf } from '../../../src/verify/results/failures.js';
import { readJunit } from '../../../src/verify/results/junit.js';
import { Results } from '../../../src/verify/results/results.js';
import { lines } from './trees.js';

const masker = new Masker({ KEY: 'made-up-key' });

test("a long assertion is cut, and the project's own frames stay", () => {
  const trace = ['    at run (/app/node_modules/x/run.js:1:1)', '    at add (file:///app/calc.js:2:3)'];
  const message = cleanMessage(lines(`\x1b[31m${'x'.repeat(5000)}`, ...trace), masker, '/app');
  expect(message).toBe(`${'x'.repeat(1499)}…\n    at add (calc.js:2:3)`);
});

test('no cut leaves the start of a secret', () => {
  for (let before = 1485; before < 1500; before++) {
    expect(cleanMessage(`${'x'.repeat(before)}made-up-key and more`, masker)).not.toContain('mad');
  }
});

test('many failures share the room, and each keeps its start', () => {
  const ids = Array.from({ length: 1200 }, (_, index) => `test ${index}`);
  const failures = failuresOf(new Map(ids.map((id) => [id, `${id} ${'x'.repeat(2000)}`])), ids);
  expect(failures).toHaveLength(1000);
  expect(failures.every(({ id, message }) => message.startsWith(id) && message.length === 256)).toBe(true);
});

test('a JUnit report may hold characters that XML does not allow', () => {
  const xml = `<testsuite><testcase name="&#x1B;[1ma&#0;"><failure message="&#27;[31mred&#x1b;[0m &#65;">trace</failure>
    <system-out>&#x1B;[0m \x1b\x07 &#xD800;</system-out></testcase></testsuite>`;
  const results = new Results();
  readJunit(xml, results, () => undefined);
  const messages = [...results.tests].map(([id, { message = '' }]) => [id, cleanMessage(message, masker)]);
  expect(messages).toEqual([['␛[1ma\ufffd', 'red A\ntrace']]);
});
