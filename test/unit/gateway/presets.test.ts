import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { applyPreset, PRESETS } from '../../../src/config/presets.js';

test.each(PRESETS)('%s can continue, and has a value for each of its placeholders', (preset) => {
  const subject = applyPreset({ preset }, '.');
  const known = ['prompt', 'model_url', 'model_key', 'key_env', ...Object.keys(subject.vars ?? {})];
  expect(known).toEqual(expect.arrayContaining(JSON.stringify(subject).match(/(?<=\{)\w+(?=\})/g) ?? ['none']));
  // A prompt may start with a dash.
  for (const argv of [subject.command, subject.continue_command])
    expect(argv?.join(' ')).toMatch(/ --( |prompt=)\{prompt\}$/);
});

test("a user's own preset is found from the project, and the project's keys win", () => {
  const root = mkdtempSync(join(tmpdir(), 'dogfood-preset-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  writeFileSync(join(root, 'mine.toml'), 'command = ["a"]\ncontext = "fresh"\nenv = { A = "1", B = "1" }');
  writeFileSync(join(root, 'empty.toml'), '');
  expect(applyPreset({ preset: 'mine.toml', context: 'continue', env: { B: '2' } }, root)).toMatchObject({
    command: ['a'],
    context: 'continue',
    env: { A: '1', B: '2' },
  });
  expect(() => applyPreset({ preset: 'empty.toml' }, root)).toThrow('a preset needs a command');
});

test.each([
  [{ preset: 'claude-cod' }, 'did you mean "claude-code"?'],
  [{ preset: '../demo' }, 'is unknown'],
  [{ preset: 'missing.toml' }, 'it does not exist'],
  [{ preset: 'pi', command: ['a'] }, 'both preset and command'],
])('%j is refused', (subject, message) => expect(() => applyPreset(subject, '.')).toThrow(message));

test('a subject with no preset stays as it is', () => {
  expect(applyPreset({ command: ['a'] }, '.')).toEqual({ command: ['a'] });
});
