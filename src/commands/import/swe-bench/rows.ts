import { statSync } from 'node:fs';
import * as z from 'zod';
import { imageName } from '../../../config/image.js';
import { check, decodeText, readUserFile } from '../../../config/toml.js';
import { messageOf, usageError } from '../../../core/errors.js';
import { formatSize, MIB } from '../../../core/text/units.js';

const LARGEST_FILE = 400 * MIB;
const FORMAT_HINT = 'Give a JSON list of rows, or JSON Lines with one row on each line.';
const FIELDS_HINT = 'Rows have image, eval_script and log_parser since release 5 of SWE-bench.';

const text = z.string({ error: ({ input }) => (input === undefined ? 'is missing' : 'must be text') });
const filled = text.refine((value) => value.trim() !== '', 'must not be empty');

function parseList(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** The published rows hold their lists as JSON text. */
const testIds = z.preprocess(parseList, z.array(text, 'must be a list of test ids, or such a list as JSON text'));

const idSchema = z.object(
  { instance_id: text.regex(/^\w[\w.-]{0,199}$/, 'must be a folder name of letters, digits, dots and dashes') },
  'must be an object',
);

const rowSchema = idSchema.extend({
  problem_statement: filled,
  image: text.pipe(imageName),
  eval_script: filled,
  log_parser: filled,
  eval_type: text.nullish(),
  patch: text.nullish(),
  FAIL_TO_PASS: testIds,
  PASS_TO_PASS: testIds,
});
export type Row = z.output<typeof rowSchema>;

/** A row of which only the id is checked so far, so that a fault in one that is not wanted stops nothing. */
export interface FoundRow {
  id: string;
  read(): Row;
}

function parseAt(json: string, where: string): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw usageError('bad_file', `${where} is not JSON: ${messageOf(error)}`, FORMAT_HINT);
  }
}

/** Each value in the file, by the words for its place. */
function valuesIn(content: string, file: string): [string, unknown][] {
  const lines = content.split(/\r\n?|\n/);
  const isJsonLines = /^\s*\{.*\S/.test(lines.find((line) => line.trim() !== '') ?? '');
  if (!isJsonLines) return [parseAt(content, file)].flat().map((value, index) => [`${file}, row ${index + 1}`, value]);
  return lines.flatMap((line, index): [string, unknown][] => {
    const where = `${file}:${index + 1}`;
    return line.trim() === '' ? [] : [[where, parseAt(line, where)]];
  });
}

function readRowFile(file: string): string {
  if (file.endsWith('.parquet')) throw usageError('bad_file', `${file} is a Parquet file`, FORMAT_HINT);
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > LARGEST_FILE) {
    throw usageError('bad_file', `${file} is larger than ${formatSize(LARGEST_FILE)}`, 'Split it by lines.');
  }
  return decodeText(readUserFile(file, 'the rows'), file);
}

export function readRows(file: string): FoundRow[] {
  const content = readRowFile(file);
  const values = content.trim() === '' ? [] : valuesIn(content, file);
  if (values.length === 0) throw usageError('bad_file', `${file} has no rows`, FORMAT_HINT);
  return values.map(([where, value]) => {
    const id = check(idSchema, value, where, FORMAT_HINT).instance_id;
    return { id, read: () => check(rowSchema, value, `${where} (${id})`, FIELDS_HINT) };
  });
}
