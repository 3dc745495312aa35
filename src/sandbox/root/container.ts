import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { ignore } from '../../core/async/scope.js';
import { nameToBytes } from '../../core/disk/names.js';
import { brokenError, errnoOf, messageOf } from '../../core/errors.js';
import { KILLED } from '../../core/host/process.js';
import type { ReasonCode } from '../../core/reasons.js';
import { printable, shellQuote } from '../../core/text/format.js';
import { formatSize, GIB, MIB } from '../../core/text/units.js';
import { SKIP_REASONS } from '../../tree/intake.js';
import { scanTree } from '../../tree/scan.js';
import type { Scratch } from '../../tree/scratch.js';
import { extractTar } from '../../tree/tar/extract.js';
import { packTar } from '../../tree/tar/pack.js';
import { differingPaths, EMPTY_TREE, type Entry, fileEntry, type SkipReason, type Tree } from '../../tree/tree.js';
import type { User } from '../../tree/write.js';
import type { Account } from '../accounts.js';
import { DEFINE_REMOVE, readWhole } from '../races.js';
import { supervise } from '../supervise.js';
import type { Command, Process } from '../types.js';
import type { BareContainer, BareSpec } from './types.js';

const ROOT: User = { uid: 0, gid: 0 };
const STEP_LIMITS = { timeout_ms: 30 * 60_000, max_output: 8 * GIB };
const PATHS_IN_A_COMMAND = 100;
const LONGEST_TEXTS = 4 * MIB;
/** With the shell's builtins alone, and a NUL after each file. */
const PRINT_FILES = `for file; do
  [ ! -f "$file" ] || while IFS= read -r line || [ -n "$line" ]; do printf '%s\\n' "$line"; done <"$file"
  printf '\\0'
done`;
/** The errors that point at the container's own programs or files, and not at the engine. */
const UNFIT: readonly unknown[] = [
  'root_step_failed',
  'no_user',
  'engine_refused',
  'bad_archive',
  'file_too_large',
] satisfies ReasonCode[];

/** A shell script of ours. */
export interface ShellScript {
  /** For the error: "could not ...". */
  purpose: string;
  script: string;
  args?: string[];
  input?: Iterable<Buffer>;
  onOutput?(chunk: Buffer): void;
}

/** What a folder in the container holds. */
export interface FolderCopy {
  tree: Tree;
  skipped: Map<string, SkipReason>;
}

/**
 * A container in which we are root. Nothing of the host is mounted in it, since root's files could be neither read nor
 * removed by the user. Folders travel as archives, and only what differs is written, so that owners and ACLs stay.
 */
export class RootContainer {
  readonly bare: BareContainer;
  readonly spec: BareSpec;
  readonly #scratch: Scratch;
  readonly #known = new Map<string, Tree>();
  readonly #copies: string[] = [];
  /** The lines of /etc/hosts that no subject wrote. */
  ownHosts: string[] | undefined;
  #touched = false;
  #fresh = true;
  #discarded: Promise<void> | undefined;

  constructor(bare: BareContainer, spec: BareSpec, scratch: Scratch) {
    this.bare = bare;
    this.spec = spec;
    this.#scratch = scratch;
  }

  /** Call this once it holds the subject's work. Our steps worked before that, so later failures are the subject's. */
  markTouched(): void {
    this.#touched = true;
  }

  get isFresh(): boolean {
    return this.#fresh;
  }

  /** Call this when a main command starts. */
  markUsed(): void {
    this.#fresh = false;
  }

  stop(): Promise<void> {
    this.#fresh = true;
    return this.bare.stop();
  }

  async exec(command: Command, account?: Account): Promise<Process> {
    const child = await this.withBlame(this.bare.exec(command, account));
    child.exited.then(({ code }) => (this.#fresh ||= code === KILLED), ignore);
    return child;
  }

  /** Small text files. One that is missing is empty. */
  async readTexts(paths: string[]): Promise<string[]> {
    const chunks: Buffer[] = [];
    let size = 0;
    const onOutput = (chunk: Buffer): void => {
      size += chunk.length;
      if (size <= LONGEST_TEXTS) chunks.push(chunk);
    };
    await this.run({ purpose: `read ${paths.join(' and ')}`, script: PRINT_FILES, args: paths, onOutput });
    return String(Buffer.concat(chunks)).split('\0');
  }

  run(step: ShellScript): Promise<void> {
    return this.withBlame(this.#run(step));
  }

  read(target: string): Promise<FolderCopy> {
    return this.withBlame(this.#read(target));
  }

  /** Turns a folder from what it held when it was last read into `wanted`. What a service did since then stays. */
  write(target: string, wanted: Tree): Promise<void> {
    return this.withBlame(this.#write(target, wanted));
  }

  /** Makes the failure of a step the subject's, if it has been in this container. */
  async withBlame<T>(step: Promise<T>): Promise<T> {
    try {
      return await step;
    } catch (error) {
      if (!this.#touched || !UNFIT.includes(errnoOf(error))) throw error;
      // This throws if the engine or someone else ended the container.
      await this.stop();
      const hint = 'The tests need a working sh, mkdir, rm and tar there.';
      throw brokenError(
        'container_broken',
        `as root, the subject broke its container: ${messageOf(error)}`,
        hint,
        error,
      );
    }
  }

  async #run({ purpose, script, args = [], input, onOutput = ignore }: ShellScript): Promise<void> {
    const child = await this.bare.exec({ argv: ['sh', '-c', script, 'sh', ...args], stdin: input && 'open' });
    let said = '';
    // A script that ends early breaks the pipe, and its exit code says why.
    if (input) pipeline(Readable.from(input), child.stdin).catch(() => child.stdin.end());
    const { stop, exitCode } = await supervise(child, {
      limits: { pids: this.spec.limits.pids, memory: this.spec.limits.memory, ...STEP_LIMITS },
      onOutput: (stream, chunk) => {
        if (stream === 'stdout') onOutput(chunk);
        else said = (said + chunk).slice(-300);
      },
    });
    if (exitCode === 0) return;
    const why =
      stop === 'limit' ? `more than ${formatSize(STEP_LIMITS.max_output)}` : said.trim() || `${stop}, ${exitCode}`;
    const hint = 'Under root, the image needs a working sh, mkdir, rm and tar.';
    throw brokenError('root_step_failed', `could not ${purpose}: ${printable(why)}`, hint);
  }

  async remove(paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    const lines = [DEFINE_REMOVE];
    for (let at = 0; at < paths.length; at += PATHS_IN_A_COMMAND) {
      const some = paths.slice(at, at + PATHS_IN_A_COMMAND);
      lines.push(`remove ${some.map(shellQuote).join(' ')}`);
    }
    const input = lines.map((line) => nameToBytes(`${line}\n`));
    await this.run({ purpose: 'remove files', script: 'exec sh -e', input });
  }

  /** Makes these folders anew, whatever was in their place. Any user may write to those that are `open`. */
  async empty(own: string[], open: string[] = []): Promise<void> {
    const make = (folders: string[], mode: number): string[] =>
      folders.length > 0 ? [`mkdir -p -m ${mode} -- ${folders.map(shellQuote).join(' ')}`] : [];
    const folders = [...own, ...open];
    if (folders.length === 0) return;
    const script = [DEFINE_REMOVE, 'remove "$@"', ...make(own, 755), ...make(open, 777)].join(' && ');
    await this.run({ purpose: 'make folders', script, args: folders });
    for (const folder of folders) this.#known.set(folder, EMPTY_TREE);
  }

  async add(folder: string, entries: Iterable<readonly [string, Entry]>, { uid, gid }: User = ROOT): Promise<void> {
    const script = 'mkdir -p -- "$1" && tar -xpf - -C "$1"';
    await this.run({
      purpose: `write to ${folder}`,
      script,
      args: [folder],
      input: packTar(entries, { uid, gid }),
    });
  }

  /** By their absolute paths. */
  async addFiles(files: Record<string, string | Buffer>, owner?: User): Promise<void> {
    const entries = Object.entries(files).map(([path, data]) => [path.replace(/^\/+/, ''), fileEntry(data)] as const);
    if (entries.length > 0) await this.add('/', entries, owner);
  }

  async #copy(target: string): Promise<{ folder: string; skipped: FolderCopy['skipped'] }> {
    const folder = this.#scratch.newFolder();
    this.#copies.push(folder);
    if (!(await this.bare.has(target))) return { folder, skipped: new Map() };
    const archive = await this.bare.archive(target);
    try {
      return { folder, skipped: await extractTar(archive, folder) };
    } catch (error) {
      this.#scratch.discard(folder);
      throw error;
    } finally {
      archive.destroy();
    }
  }

  async #read(target: string): Promise<FolderCopy> {
    const { folder, skipped } = await readWhole(() => this.#copy(target));
    for (const [path, why] of skipped) {
      // The extraction ends at such a file, so the copy is not whole.
      if (why !== 'oversized') continue;
      throw brokenError(
        'file_too_large',
        `${target}/${path} ${SKIP_REASONS.oversized}`,
        'Keep it outside that folder.',
      );
    }
    const tree = await scanTree(folder, { readAll: true, onLocked: ignore });
    this.#known.set(target, tree);
    return { tree, skipped };
  }

  async #write(target: string, wanted: Tree): Promise<void> {
    const exists = await this.bare.has(target);
    const current = (exists && this.#known.get(target)) || (await this.#read(target)).tree;
    const differing = differingPaths(current, wanted);
    const isInTheWay = (path: string): boolean =>
      current.has(path) && current.get(path)?.type !== wanted.get(path)?.type;
    await this.remove(differing.filter(isInTheWay).map((path) => `${target}/${path}`));
    const changed = new Set(differing);
    const entries = [...wanted].filter(([path]) => changed.has(path));
    if (entries.length > 0 || !exists) await this.add(target, entries);
    if (differing.length > 0) this.#known.delete(target);
  }

  discard(): Promise<void> {
    for (const folder of this.#copies.splice(0)) this.#scratch.discard(folder);
    this.#discarded ??= this.bare.discard();
    return this.#discarded;
  }
}
