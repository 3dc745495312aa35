// Turns what runners say of a failure into a short message: the assertion first, then the top of the trace.
import { stripVTControlCharacters } from 'node:util';
import type { Failure } from '../../record/run/tests.js';
import type { Masker } from '../../secrets/masker.js';
import type { Results } from './results.js';

/** In characters. */
const LIMITS = { read: 20_000, assertion: 1500, frame: 200, total: 256_000 };
const MOST_FRAMES = 5;
const MOST_FAILURES = 1000;

const FRAME = /^\s+at \S.*:\d+\)?(?: \{)?$/;
/** Frames of the runner, of libraries and of our hooks would push the project's own out of sight. */
const FOREIGN_FRAME = /node_modules\/|[ (]node:|-packages\/|\/rustc\/|\/(?:dogfood_\w+\.py|sitecustomize\.py)|<frozen /;

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…`.toWellFormed() : text;
}

/** Masks before it cuts, since half of a secret would not be recognised. */
export function cleanMessage(raw: string, masker: Masker, workdir?: string): string {
  const masked = masker.text(stripVTControlCharacters(raw.slice(0, LIMITS.read)));
  const text = workdir ? masked.replaceAll(`file://${workdir}/`, '').replaceAll(`${workdir}/`, '') : masked;
  const lines = text.split(/\r?\n/).map((line) => line.trimEnd());
  const assertion = lines.filter((line) => !FRAME.test(line) && line !== '    at new Promise (<anonymous>)');
  const frames = lines.filter((line) => FRAME.test(line) && !FOREIGN_FRAME.test(line));
  const trace = frames.slice(0, MOST_FRAMES).map((line) => cut(`    ${line.trim()}`, LIMITS.frame));
  return [
    cut(
      assertion
        .join('\n')
        .replace(/\n{3,}/g, '\n\n')
        .trim(),
      LIMITS.assertion,
    ),
    ...trace,
  ]
    .join('\n')
    .trim();
}

/** By the id of the test or the path of the file. */
export function messagesOf(results: Results, masker: Masker, workdir?: string): Map<string, string> {
  const ofTests = [...results.tests].map(([id, { message }]) => [id, message] as const);
  const messages = new Map<string, string>();
  for (const [id, raw] of [...results.fileMessages, ...ofTests]) {
    if (messages.size === MOST_FAILURES) break;
    const message = raw && cleanMessage(raw, masker, workdir);
    if (message) messages.set(id, message);
  }
  return messages;
}

/** Those of the ids that have a message. Many failures share the room, so that each still shows its assertion. */
export function failuresOf(messages: ReadonlyMap<string, string>, ids: string[]): Failure[] {
  const explained = [...new Set(ids)].filter((id) => messages.has(id)).slice(0, MOST_FAILURES);
  const share = Math.floor(LIMITS.total / explained.length);
  return explained.map((id) => ({ id, message: cut(messages.get(id) ?? '', share) }));
}
