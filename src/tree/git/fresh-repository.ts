import { linkSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { ignore } from '../../core/async/scope.js';
import { DiskCache } from '../../core/disk/cache.js';
import { nameFromBytes, nameToBytes } from '../../core/disk/names.js';
import { git, tryGit } from '../../core/host/git.js';
import { contentChunks } from '../content.js';
import { removeTree } from '../remove.js';
import { scanTree } from '../scan.js';
import { type Entry, filterTree, isGitPath, nestTree, type Tree, treeDigest } from '../tree.js';
import { writeTree } from '../write.js';
import { gitMode, quotePath } from './format.js';

/** Room for every fixture of a large suite. */
const CACHE_CAPACITY = 1000;
/** A fixed date makes the same files give the same commit, in every run. */
const COMMIT =
  'commit refs/heads/main\ncommitter dogfood <dogfood@localhost> 1700000000 +0000\ndata 14\nInitial commit\n';
/** The git in an image may be too old for the host's defaults. Unlike flags, these are harmless to an old git. */
const OLDEST_FORMATS = { GIT_DEFAULT_HASH: 'sha1', GIT_DEFAULT_REF_FORMAT: 'files' };

function* importStream(tree: Tree, ignored: Set<string>): Generator<Buffer | string> {
  yield COMMIT;
  for (const [path, entry] of tree) {
    if ((entry.type !== 'file' && entry.type !== 'link') || ignored.has(path)) continue;
    const chunks = entry.type === 'file' ? contentChunks(entry) : [nameToBytes(entry.target)];
    const size = entry.type === 'file' ? entry.size : nameToBytes(entry.target).length;
    yield `M ${gitMode(entry)} inline ${quotePath(path)}\ndata ${size}\n`;
    yield* chunks;
    yield '\n';
  }
}

/** Git sees only the .gitignore files, in a folder of their own, and never the fixture itself. */
async function ignoredPaths(tree: Tree, folder: string, env: Record<string, string>): Promise<Set<string>> {
  const isRules = (path: string): boolean => /(^|\/)\.gitignore$/.test(path);
  if (![...tree.keys()].some(isRules)) return new Set();
  await writeTree(
    filterTree(tree, (path, entry) => entry.type === 'dir' || (entry.type === 'file' && isRules(path))),
    folder,
  );
  const input = [nameToBytes([...tree.keys()].map((path) => `./${path}\0`).join(''))];
  const { stdout } = await tryGit(['check-ignore', '--no-index', '--stdin', '-z'], { cwd: folder, input, env });
  return new Set(stdout.split('\0').map((path) => nameFromBytes(Buffer.from(path.slice(2)))));
}

async function createRepository(tree: Tree, folder: string): Promise<void> {
  const env = { GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null', ...OLDEST_FORMATS };
  const options = { cwd: folder, env };
  await git(['init', '--quiet', '--template=', '--initial-branch=main'], options);
  const input = importStream(tree, await ignoredPaths(tree, folder, env));
  // One pack, instead of a file for each object, keeps the repository quick to copy.
  const settings = ['-c', 'fastimport.unpackLimit=0', '-c', 'core.compression=1', '-c', 'core.protectNTFS=false'];
  // A reflog would name this machine and its user.
  await git([...settings, '-c', 'core.logAllRefUpdates=false', 'fast-import', '--quiet'], { ...options, input });
  await git([...settings, 'read-tree', 'HEAD'], options);
}

function scanWhole(folder: string): Promise<Tree> {
  return scanTree(folder, { readAll: true });
}

/** Gives the same files a second name, so that they outlast the first. */
function linkFolder(from: string, to: string): string {
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (!entry.isDirectory()) linkSync(source, target);
    else {
      mkdirSync(target);
      linkFolder(source, target);
    }
  }
  return to;
}

/** The cache may be emptied while a run still needs it, so a file that is not in memory gets a second name. */
function detached(tree: Tree, scratch: () => string): Tree {
  const detach = (entry: Entry): Entry => {
    if (entry.type !== 'file' || Buffer.isBuffer(entry.content)) return entry;
    const file = join(scratch(), 'content');
    linkSync(entry.content.file, file);
    return { ...entry, content: { file, offset: 0 } };
  };
  return new Map(Array.from(tree, ([path, entry]) => [path, detach(entry)]));
}

/** The `.git` of a repository that holds a tree as its only commit. It is made once and then cached. */
export async function freshRepository(tree: Tree, cacheFolder: string, scratch: () => string): Promise<Tree> {
  // The cached value is the digest of the repository, which lies beside it under that name.
  const cache = new DiskCache<string>(cacheFolder, 'git', CACHE_CAPACITY);
  const key = treeDigest(tree);
  const folderOf = (digest: string): string => cache.attachment(key, digest.replace(':', '-'));
  const known = cache.get(key);
  const load = async (digest: string): Promise<Tree> => detached(await scanWhole(folderOf(digest)), scratch);
  const cached = known && (await load(known).catch(ignore));
  if (cached && treeDigest(cached) === known) return nestTree('.git', cached);
  if (cached) await removeTree(folderOf(known)).catch(ignore);

  const folder = scratch();
  await createRepository(
    filterTree(tree, (path) => !isGitPath(path.toLowerCase())),
    folder,
  );
  const made = await scanWhole(join(folder, '.git'));
  const digest = treeDigest(made);
  cache.set(key, digest);
  try {
    renameSync(linkFolder(join(folder, '.git'), scratch()), folderOf(digest));
  } catch {
    // Another launcher was quicker, or the cache cannot be written.
  }
  return nestTree('.git', made);
}
