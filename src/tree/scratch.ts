import { spawn } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { currentOwner, ownerState } from '../core/owner.js';
import { ignore } from '../core/scope.js';
import { removeTree } from './remove.js';

/** Folders that tests left read-only cannot be emptied as they are. */
const REMOVE = 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }';

export interface ScratchOptions {
  /** Whether a credential may get into it. Then all of it is gone by the time that it is closed, however long that takes. */
  sensitive?: boolean | undefined;
}

/** Temporary folders on the host, inside one that is named for its launcher, so that `clean` finds it after a crash. */
export class Scratch {
  readonly path: string;
  readonly #sensitive: boolean;
  readonly #removals = new Set<Promise<unknown>>();
  #folders = 0;

  private constructor(path: string, sensitive: boolean) {
    this.path = path;
    this.#sensitive = sensitive;
  }

  static open(root: string, { sensitive = false }: ScratchOptions = {}): Scratch {
    mkdirSync(root, { recursive: true });
    // Not by tmp-promise, whose clean-up fails on the read-only folders that tests leave, such as Go's module cache.
    return new Scratch(mkdtempSync(join(root, `${currentOwner()}-`)), sensitive);
  }

  readonly newFolder = (): string => {
    const folder = join(this.path, String(++this.#folders));
    mkdirSync(folder);
    return folder;
  };

  /** Removes a folder in the background, once pending requests have gone out. `close` tries again if that fails. */
  discard(folder: string): void {
    const removal = setImmediate(folder).then(removeTree).catch(ignore);
    this.#removals.add(removal);
    void removal.then(() => this.#removals.delete(removal));
  }

  /** For a folder of many files, which can take seconds to delete. Where it may, a process that outlasts us does that. */
  discardLarge(folder: string): void {
    if (this.#sensitive) this.discard(folder);
    else this.#discardDetached(folder);
  }

  async close(): Promise<void> {
    await Promise.all(this.#removals);
    await removeTree(this.path);
  }

  #discardDetached(folder: string): void {
    // It keeps its launcher's name, so that `clean` finds it should that process be killed.
    const moved = `${this.path}${basename(folder)}`;
    try {
      // It leaves the folder that kept other users out.
      chmodSync(folder, 0o700);
      renameSync(folder, moved);
    } catch {
      return;
    }
    const options = { cwd: '/', env: { PATH: process.env.PATH }, detached: true, stdio: 'ignore' } as const;
    spawn('/bin/sh', ['-c', REMOVE, moved], options).on('error', ignore).unref();
  }
}

/** The scratch folders whose launcher is known to be dead. */
export function abandonedScratch(root: string): string[] {
  const names = existsSync(root) ? readdirSync(root) : [];
  return names.filter((name) => ownerState(name.replace(/-\w+$/, '')) === 'dead').map((name) => join(root, name));
}
