import type { Row } from '../../record/run/tree.js';
import type { Entry, FileEntry } from '../../tree/tree.js';

export function toRow(path: string, entry: Entry): Row {
  switch (entry.type) {
    case 'file':
      return [path, 'file', entry.mode, entry.size, entry.digest, entry.mtime ?? null];
    case 'dir':
      return [path, 'dir', entry.mode];
    case 'link':
      return [path, 'link', entry.target];
    case 'skipped':
      return [path, 'skipped', entry.mode, entry.size, entry.why];
  }
}

export function fromRow(row: Row, locate: (path: string, digest: string) => FileEntry['content']): Entry {
  switch (row[1]) {
    case 'file': {
      const [path, type, mode, size, digest, mtime] = row;
      return { type, mode, size, digest, mtime: mtime ?? undefined, content: locate(path, digest) };
    }
    case 'dir':
      return { type: 'dir', mode: row[2] };
    case 'link':
      return { type: 'link', target: row[2] };
    case 'skipped':
      return { type: 'skipped', mode: row[2], size: row[3], why: row[4] };
  }
}
