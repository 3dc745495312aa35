import { existsSync, mkdirSync, mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ignore } from '../core/async/scope.js';
import { currentOwner, ownerState } from '../core/host/owner.js';
import { removeTree } from './remove.js';

/** Temporary folders on the host, inside one that is named for its launcher, so that `clean` finds it after a crash. */
export class Scratch {
  readonly path: string;
  readonly #removals = new Set<Promise<unknown>>();
  #folders = 0;

  private constructor(path: string) {
    this.path = path;
  }

  static open(root: string): Scratch {
    mkdirSync(root, { recursive: true });
    // Not by tmp-promise, whose clean-up fails on the read-only folders that tests leave, such as Go's module cache.
    return new Scratch(mkdtempSync(join(root, `${currentOwner()}-`)));
  }

  readonly newFolder = (): string => {
    const folder = join(this.path, String(++this.#folders));
    mkdirSync(folder);
    return folder;
  };

  /** Removes a folder in the background. `close` tries again if that fails. */
  discard(folder: string): void {
    const removal = removeTree(folder).catch(ignore);
    this.#removals.add(removal);
    void removal.then(() => this.#removals.delete(removal));
  }

  async close(): Promise<void> {
    await Promise.all(this.#removals);
    await removeTree(this.path);
  }
}

/** The scratch folders whose launcher is known to be dead. */
export function abandonedScratch(root: string): string[] {
  const names = existsSync(root) ? readdirSync(root) : [];
  return names.filter((name) => ownerState(name.replace(/-\w+$/, '')) === 'dead').map((name) => join(root, name));
}
