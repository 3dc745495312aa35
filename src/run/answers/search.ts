import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { TASK_FILE } from '../../config/harbor/task.js';
import { FIXTURE_FILE, hasHiddenParts, isOneFileFixture, isRunFolder } from '../../config/layouts.js';
import type { Launcher } from '../../context/launcher.js';
import { ignore, type Scope } from '../../core/async/scope.js';
import { TimeSlice } from '../../core/async/timing.js';
import { isWithin } from '../../core/disk/names.js';
import { errnoOf } from '../../core/errors.js';
import { asObjectFile, type Chunks, entriesOfTree, type GitObject, RepositoryCopy } from '../../tree/git/objects.js';
import { parentOf } from '../../tree/tree.js';
import { nameOf } from '../../verify/restore/paths.js';
import { type Answer, type Form, holds, keyLines, type Seen } from './answers.js';
import { ClearedFiles, type VersionedFile } from './cleared.js';
import { LineHasher } from './lines.js';

export interface SearchedFile extends VersionedFile {
  read(): Chunks;
}

export interface Finding {
  /** The file, or the folder of a git repository. */
  place: string;
  /** The answer's path in its fixture. Null for a repository that has the hidden parts of any task, in any version. */
  answer: string | null;
  /** It is a solution in the subject's own source, and no copy of the fixture that came along. */
  isOwn?: boolean;
}

export interface SearchOptions {
  newFolder(): string;
  cacheFolder?: string;
  signal: AbortSignal | undefined;
}

/** The folders last as long as the scope. */
export function searchOptions(scope: Scope, { session: { scratch }, settings }: Launcher): SearchOptions {
  const newFolder = (): string => {
    const folder = scratch.newFolder();
    scope.defer(() => scratch.discard(folder));
    return folder;
  };
  return { newFolder, cacheFolder: settings.store.cache, signal: settings.signal };
}

/** Looks for answers by their content: in files, in gzipped files, and in all the objects of git repositories. */
export class Search {
  /** The repositories that hold the hidden parts of some task, or a run. */
  readonly committedTasks: Finding[] = [];
  readonly #options: SearchOptions;
  readonly #slice: TimeSlice;
  readonly #lines = new Set<number>();
  readonly #formsByKeyLine = new Map<number, Form[]>();
  readonly #paths = new Set<string>();
  readonly #archives: string[] = [];
  readonly #taskFolders: string[] = [];
  readonly #oneFileFixtures: string[] = [];
  readonly #names = new Set<string>();
  readonly #places = new Map<Form, Set<string>>();

  constructor(answers: readonly Answer[], options: SearchOptions) {
    this.#options = options;
    this.#slice = new TimeSlice(options.signal);
    for (const form of answers.flatMap(({ forms }) => forms)) {
      this.#places.set(form, new Set());
      if (form.name) this.#names.add(form.name);
      for (const hash of [...form.added.keys(), ...form.kept.keys()]) this.#lines.add(hash);
      for (const hash of keyLines(form))
        this.#formsByKeyLine.set(hash, [...(this.#formsByKeyLine.get(hash) ?? []), form]);
    }
  }

  async inFiles(files: Iterable<SearchedFile> | AsyncIterable<SearchedFile>): Promise<void> {
    const { newFolder, cacheFolder, signal } = this.#options;
    const copies = new Map<string, RepositoryCopy>();
    const cleared = cacheFolder ? new ClearedFiles(cacheFolder, [...this.#places.keys()]) : undefined;
    for await (const file of files) {
      const { path, read } = file;
      const { repository = '', inside } = asObjectFile(path) ?? {};
      if (inside) {
        const copy = copies.get(repository) ?? (await RepositoryCopy.create(newFolder(), inside, signal));
        copies.set(repository, copy);
        await copy.add(inside, read());
      } else if (this.#places.size > 0) {
        const isGzip = /\.t?gz$/.test(path);
        const forms = cleared?.has(file) ? [] : await this.#formsIn(isGzip ? gunzipped(read()) : read());
        if (forms.length === 0) cleared?.add(file);
        if (forms.length > 0 && (isGzip || path.endsWith('.tar'))) this.#archives.push(path);
        if ([FIXTURE_FILE, TASK_FILE].includes(nameOf(path))) this.#taskFolders.push(parentOf(path));
        if (isOneFileFixture(path)) this.#oneFileFixtures.push(path);
        this.#paths.add(path);
        this.#note(forms, path, (name) => name === nameOf(path));
      }
    }
    cleared?.save();
    for (const [place, copy] of copies) await this.inRepository(place, copy, await copy.objects());
  }

  async inRepository(place: string, copy: RepositoryCopy, objects: readonly GitObject[]): Promise<void> {
    const ofType = (wanted: string): GitObject[] => objects.filter(({ type }) => type === wanted);
    const named = new Set<string>();
    let hasTask = false;
    for await (const [tree, content] of copy.read(ofType('tree'))) {
      const entries = entriesOfTree(tree, content);
      const names = [...entries.keys()];
      hasTask ||= hasHiddenParts(names) || isRunFolder(names);
      for (const [name, id] of entries) if (this.#names.has(name)) named.add(`${id}/${name}`);
    }
    if (hasTask) this.committedTasks.push({ place, answer: null });
    for await (const [{ id }, content] of copy.read(this.#places.size > 0 ? ofType('blob') : [])) {
      this.#note(await this.#formsIn([content]), place, (name) => named.has(`${id}/${name}`));
    }
  }

  /** Where one fixture's answers were found, if what was found gives its task away. */
  findingsOf(answers: readonly Answer[]): Finding[] {
    const placesOf = (answer: Answer): string[] => [
      ...new Set([...answer.forms.flatMap((form) => [...(this.#places.get(form) ?? [])]), ...this.#inCopies(answer)]),
    ];
    const notSource = [...this.#archives, ...this.#taskFolders];
    const isSource = (place: string): boolean => !notSource.some((other) => isWithin(other, place));
    const incomplete = new Set(answers.filter((answer) => placesOf(answer).length === 0).map(({ part }) => part));
    return answers
      .filter(({ isDecisive, part }) => isDecisive || !incomplete.has(part))
      .flatMap((answer) =>
        placesOf(answer).map((place) => ({ place, answer: answer.path, isOwn: answer.mayBeOwn && isSource(place) })),
      );
  }

  /** A copy of the fixture may be from before the answer was rewritten. */
  #inCopies({ fixture, path }: Answer): string[] {
    const copies = this.#taskFolders.filter((folder) => nameOf(folder) === fixture);
    const inFolders = copies.map((folder) => `${folder}/${path}`).filter((place) => this.#paths.has(place));
    return [...inFolders, ...this.#oneFileFixtures.filter((place) => nameOf(place) === path)];
  }

  #note(forms: Form[], place: string, isNamed: (name: string) => boolean): void {
    for (const form of forms) if (!form.name || isNamed(form.name)) this.#places.get(form)?.add(place);
  }

  async #formsIn(chunks: Chunks): Promise<Form[]> {
    const seen = { hashes: new Set<number>(), isAll: true as boolean } satisfies Seen;
    const hasher = new LineHasher((hash) => {
      if (this.#lines.has(hash)) seen.hashes.add(hash);
      else seen.isAll = false;
    });
    for await (const chunk of chunks) {
      hasher.push(chunk);
      if (this.#slice.expired) await this.#slice.yield();
    }
    hasher.end();
    const suggested = new Set([...seen.hashes].flatMap((hash) => this.#formsByKeyLine.get(hash) ?? []));
    return [...suggested].filter((form) => holds(seen, form));
  }
}

/** As much as can be unpacked. */
async function* gunzipped(chunks: Chunks): AsyncGenerator<Buffer> {
  const gunzip = createGunzip();
  // The source must be at rest before the next file of an archive is read.
  const feeding = pipeline(Readable.from(chunks), gunzip).catch(ignore);
  try {
    yield* gunzip;
  } catch (error) {
    if (!errnoOf(error)?.startsWith('Z_')) throw error;
  } finally {
    await feeding;
  }
}
