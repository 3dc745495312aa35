import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Parsed } from '../../../context/options.js';
import { usageError } from '../../../core/errors.js';
import { listSome, nearest } from '../../../core/text/format.js';
import type { IMPORT_SWE_BENCH } from '../../../options/commands/project.js';
import { openDestination, writeFixture } from '../destination.js';
import { fixtureOf, whyRefused } from './fixture.js';
import { type FoundRow, readRows } from './rows.js';

type Options = Parsed<typeof IMPORT_SWE_BENCH>;

export interface ImportSweBenchResult {
  imported: { id: string; fixture: string }[];
  refused: { id: string; reason: string }[];
}

function pickRows(all: FoundRow[], { file, ids }: Options): FoundRow[] {
  const known = all.map(({ id }) => id);
  const unknown = ids?.filter((id) => !known.includes(id)) ?? [];
  if (unknown[0] !== undefined) {
    throw usageError(
      'no_such_row',
      `${file} has no row ${listSome(unknown)}`,
      `Did you mean ${nearest(unknown[0], known)}?`,
    );
  }
  const picked = ids ? all.filter(({ id }) => ids.includes(id)) : all;
  const seen = new Set<string>();
  const twice = picked.find(({ id }) => seen.has(id) || !seen.add(id));
  if (twice) throw usageError('bad_file', `${file} has the row ${twice.id} twice`, 'Remove one of them.');
  return picked;
}

/** Makes a fixture of each row. It checks all the rows before it writes any, and never replaces a folder. */
export async function importSweBench(options: Options): Promise<ImportSweBenchResult> {
  const rows = pickRows(readRows(options.file), options).map(({ id, read }) => {
    const [row, fixture] = [read(), join(resolve(options.out), id)];
    return {
      id,
      row,
      fixture,
      reason: whyRefused(row) ?? (existsSync(fixture) ? `is already in ${options.out}` : undefined),
    };
  });
  const refused = rows.flatMap(({ id, reason }) => (reason ? [{ id, reason }] : []));
  const accepted = rows.filter(({ reason }) => !reason);
  if (accepted.length === 0) {
    const message = `no row can be imported: ${listSome(
      refused.map(({ id, reason }) => `${id} ${reason}`),
      3,
    )}`;
    throw usageError('no_rows', message, 'Pick other rows with --id, or another folder with --out.');
  }
  openDestination(options.out);
  for (const { row, fixture } of accepted) await writeFixture(fixtureOf(row), fixture, options.signal);
  return { imported: accepted.map(({ id, fixture }) => ({ id, fixture })), refused };
}
