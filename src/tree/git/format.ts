import { nameToBytes } from '../../core/disk/names.js';
import type { Entry } from '../tree.js';

export function gitMode(entry: Entry): string {
  if (entry.type === 'link') return '120000';
  return entry.mode & 0o100 ? '100755' : '100644';
}

/** A path as git writes it: plain if it can be, or else in quotes with octal escapes. */
export function quotePath(path: string): string {
  if (/^[!#-[\]-~]+$/.test(path)) return path;
  const spell = (byte: number): string => {
    const character = String.fromCharCode(byte);
    return /[ !#-[\]-~]/.test(character) ? character : `\\${byte.toString(8).padStart(3, '0')}`;
  };
  return `"${[...nameToBytes(path)].map(spell).join('')}"`;
}
