import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isWithin } from '../core/disk/names.js';
import { usageError } from '../core/errors.js';
import { decodeText, readUserFile } from './toml.js';

/** A fixture may come from a stranger, so each of its paths must stay inside it once the links are resolved. */
export function contained(root: string, path: string, kind: 'file' | 'folder'): string {
  const given = resolve(root, path);
  const refuse = (why: string): Error =>
    usageError(
      'bad_fixture',
      `${path} in the fixture ${root} ${why}`,
      `Keep it as a plain ${kind} inside the fixture.`,
    );
  if (!isWithin(root, given)) throw refuse('leads outside it');
  if (!existsSync(given)) throw refuse('does not exist');
  const real = realpathSync(given);
  if (!isWithin(root, real) || real === root) throw refuse('leads outside it');
  if (!(kind === 'file' ? statSync(real).isFile() : statSync(real).isDirectory())) throw refuse(`is not a ${kind}`);
  return real;
}

export function isPresent(root: string, path: string): boolean {
  return lstatSync(join(root, path), { throwIfNoEntry: false }) !== undefined;
}

export function readInside(root: string, path: string): { file: string; text: string } {
  const file = contained(root, path, 'file');
  return { file, text: decodeText(readUserFile(file, 'in the fixture'), file) };
}
