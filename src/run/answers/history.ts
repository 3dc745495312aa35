import { mkdirSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Fixture } from '../../config/fixture.js';
import type { Launcher } from '../../context/launcher.js';
import { type Scope, withScope } from '../../core/async/scope.js';
import { DiskCache, remembered } from '../../core/disk/cache.js';
import { listSome } from '../../core/text/format.js';
import type { Note } from '../../record/common.js';
import { cachedTree } from '../../tree/cached.js';
import { contentChunks } from '../../tree/content.js';
import { asObjectFile, RepositoryCopy } from '../../tree/git/objects.js';
import { filterTree, overlay, subtree, type Tree, treeDigest } from '../../tree/tree.js';
import type { TestTrees } from '../../verify/verifier.js';
import { isAllowed, refuseUnlessAllowed } from './allowed.js';
import { answersOf, hasAnswers } from './answers.js';
import { type Finding, Search, searchOptions } from './search.js';

// The git repositories among a task's starting files.

/** A cut history can be large, and is as slow to make as a workdir is to read. */
const CACHE_CAPACITY = { cut: 64, found: 2000 };
/** All that says what a repository has. None of it can make git run a program. */
const DATA = /^(HEAD|index|shallow|packed-refs|refs\/.*)$/s;
/** What can name or hold a later commit. */
const REPLACED = /^(objects|refs|logs|packed-refs|info\/refs|\w+_HEAD)$/;

export interface Start {
  fixture: Fixture;
  trees: TestTrees;
  /** Of the fixture. */
  digest: string;
  /** Where the subject finds the files. */
  workdir: string;
}

export interface GuardedStart {
  original: Tree;
  warnings: Note[];
}

/** By the folder of each, the path of one of its object files. */
function repositoriesIn(tree: Tree): Map<string, string> {
  const files = [...tree.keys()].flatMap((path) => asObjectFile(path) ?? []);
  return new Map(files.filter(({ repository }) => repository).map(({ repository, inside }) => [repository, inside]));
}

async function copyOf(scope: Scope, launcher: Launcher, files: Tree, objectFile: string): Promise<RepositoryCopy> {
  const { newFolder, signal } = searchOptions(scope, launcher);
  const copy = await RepositoryCopy.create(newFolder(), objectFile, signal);
  for (const [path, entry] of files) {
    if (entry.type === 'file' && (DATA.test(path) || asObjectFile(path)?.inside === path))
      await copy.add(path, contentChunks(entry));
  }
  return copy;
}

/** Writes the objects and refs of HEAD's own history into `folder`, if the repository has an answer beyond that. */
async function writePast(
  scope: Scope,
  launcher: Launcher,
  start: Start,
  copy: RepositoryCopy,
  folder: string,
): Promise<void> {
  if (!(await copy.hasHead())) return;
  const walk = ['--indexed-objects', '--missing=allow-any'];
  const past = new Set((await copy.git(['rev-list', '--objects', '--no-object-names', ...walk, 'HEAD'])).split('\n'));
  const later = (await copy.objects()).filter(({ id }) => !past.has(id));
  if (start.fixture.grader?.kind === 'swe-bench') {
    // A row starts from its base commit, and any later one may give the fix away in words alone.
    if (!later.some(({ type }) => type === 'commit')) return;
  } else {
    // A Harbor task may well be about its branches, or about a commit that was lost.
    const answers = answersOf(start.trees, start.fixture);
    const search = new Search(answers, searchOptions(scope, launcher));
    await search.inRepository('', copy, later);
    if (search.findingsOf(answers).length === 0) return;
  }
  const refs = await copy.git(['for-each-ref', '--merged=HEAD', '--format=%(objectname) %(refname)']);
  for (const path of ['objects/pack', 'refs']) mkdirSync(join(folder, path), { recursive: true });
  writeFileSync(join(folder, 'packed-refs'), refs);
  const tips = `HEAD\n${refs.replace(/ .*/g, '')}`;
  await copy.git(['pack-objects', '--quiet', '--revs', ...walk, join(folder, 'objects/pack/pack')], tips);
}

/** A benchmark's task is run as it is published, so it loses the later commits and is not refused. */
async function cutLaterCommits(
  launcher: Launcher,
  start: Start,
  repositories: Map<string, string>,
): Promise<GuardedStart> {
  const { settings, session } = launcher;
  const cache = new DiskCache<string>(settings.store.cache, 'past', CACHE_CAPACITY.cut);
  let { original } = start.trees;
  const cut: string[] = [];
  for (const [repository, objectFile] of repositories) {
    if (isAllowed(settings, posix.join(start.workdir, repository))) continue;
    const files = subtree(original, repository);
    const past = await cachedTree(cache, start.digest + treeDigest(files), session.scratch, (folder) =>
      withScope(async (scope) =>
        writePast(scope, launcher, start, await copyOf(scope, launcher, files, objectFile), folder),
      ),
    );
    if (past.size === 0) continue;
    const isReplaced = (path: string): boolean =>
      path.startsWith(`${repository}/`) && REPLACED.test(path.slice(repository.length + 1));
    const rest = filterTree(original, (path) => !isReplaced(path));
    original = overlay(rest, new Map(Array.from(past, ([path, entry]) => [`${repository}/${path}`, entry])));
    cut.push(repository);
  }
  const message = `the subject got only the history of HEAD in ${listSome(cut)}, since later commits hold the answer`;
  return { original, warnings: cut.length > 0 ? [{ code: 'history_cut', message }] : [] };
}

function searchHistory(launcher: Launcher, { fixture, trees }: Start): Promise<Finding[]> {
  return withScope(async (scope) => {
    const answers = answersOf(trees, fixture);
    const search = new Search(answers, searchOptions(scope, launcher));
    await search.inFiles(
      [...trees.original].flatMap(([path, entry]) =>
        entry.type === 'file' && asObjectFile(path) ? { path, read: () => contentChunks(entry) } : [],
      ),
    );
    return search.findingsOf(answers);
  });
}

function howToMend({ environment }: Fixture, found: Finding[]): string {
  const nested = found.find(({ place }) => place !== '.git');
  if (nested) return `Remove ${nested.place} from the starting files.`;
  return `Set git = "${environment ? 'none' : 'fresh'}" in fixture.toml.`;
}

/** The starting files, once it is sure that no git history among them gives the answer away. */
export async function guardHistory(launcher: Launcher, start: Start): Promise<GuardedStart> {
  const { fixture, trees, digest, workdir } = start;
  const { original } = trees;
  const repositories = hasAnswers(trees) ? repositoriesIn(original) : new Map<string, string>();
  if (repositories.size === 0) return { original, warnings: [] };
  if (fixture.grader) return cutLaterCommits(launcher, start, repositories);
  const cache = new DiskCache<Finding[]>(launcher.settings.store.cache, 'history', CACHE_CAPACITY.found);
  const found = await remembered(cache, digest + treeDigest(original), () => searchHistory(launcher, start));
  const named = found.map(({ place, answer }) => ({
    place: posix.join(workdir, place),
    answer,
    fixture: fixture.name,
  }));
  return { original, warnings: refuseUnlessAllowed(launcher.settings, named, howToMend(fixture, found)) };
}
