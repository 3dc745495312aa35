import type { Stats } from 'node:fs';

// Telling from its stats alone that a file is as it was.

type FileStats = Pick<Stats, 'dev' | 'ino' | 'mode' | 'size' | 'mtimeMs' | 'ctimeMs'>;

/** A program can restore a size and an mtime, but every write, and the restoring too, moves the ctime. */
export function statFields({ dev, ino, mode, size, mtimeMs, ctimeMs }: FileStats): number[] {
  return [dev, ino, mode, size, mtimeMs, ctimeMs];
}

/** A second write within one tick of the file system's clock would leave the same stats. Some tick every 2 s. */
export function isOldEnough({ ctimeMs }: FileStats, listedAt: number): boolean {
  return ctimeMs < listedAt - (ctimeMs % 1000 === 0 ? 2100 : 100);
}
