import type { RunRecord } from '../../record/run/run.js';
import { Masker, SHORTEST_SECRET } from '../../secrets/masker.js';
import { type Finding, Scrubber } from '../../secrets/scrubber.js';
import { SKIP_REASONS } from '../../tree/intake.js';
import { removeTree } from '../../tree/remove.js';
import { scanTree } from '../../tree/scan.js';
import { filterTree, sameEntry, type Tree } from '../../tree/tree.js';
import { updateTree, writeTree } from '../../tree/write.js';
import type { RunContext } from '../open.js';
import { type FolderName, type FolderScan, usersFolder } from '../stage/folders.js';

const MOST_SHORT_FINDINGS = 20;

export type Findings = Pick<RunRecord, 'credentials_found' | 'uncollected'>;

export interface ScrubbedFolder extends Findings {
  /** What the run folder now holds. */
  tree: Tree;
}

/** A short value turns up by chance, so it is only reported, and only in what the subject wrote. */
async function findShortValues({ grants, launcher }: RunContext, before: Tree, after: Tree): Promise<Finding[]> {
  const short = Object.entries(grants.forwarded).filter(([, value]) => value.trim().length < SHORTEST_SECRET);
  if (short.length === 0) return [];
  const written = new Map([...after].filter(([path, entry]) => !sameEntry(before.get(path), entry)));
  const scrubber = new Scrubber(new Masker(Object.fromEntries(short)), launcher.session.scratch.newFolder);
  return (await scrubber.find(written)).slice(0, MOST_SHORT_FINDINGS);
}

/** Lists what could not be read. With `drop`, it is not kept either, since a credential could hide in it. */
function withoutUnread(name: FolderName, tree: Tree, drop: boolean): Pick<ScrubbedFolder, 'tree' | 'uncollected'> {
  const uncollected: Findings['uncollected'] = [];
  let dropped = false;
  const kept = filterTree(tree, (path, entry) => {
    if (entry.type !== 'skipped') return true;
    const goes = drop && entry.why !== 'special';
    const removal = goes ? ', and was removed as it could not be searched for credentials' : '';
    uncollected.push({ path: `${name}/${path}`, why: SKIP_REASONS[entry.why] + removal });
    dropped ||= goes;
    return !goes;
  });
  return { tree: dropped ? kept : tree, uncollected };
}

/** Leaves one of the subject's folders in the run folder, free of credentials. The user's own folder is only copied. */
export async function scrubFolder(
  run: RunContext,
  name: FolderName,
  { raw, scrubbed, credentials }: FolderScan,
  before: Tree,
): Promise<ScrubbedFolder> {
  const ours = usersFolder(run, name) === undefined;
  const located = (found: Finding[], removed: boolean): Findings['credentials_found'] =>
    found.map((one) => ({ name: one.name, path: `${name}/${one.path}`, scrubbed: removed }));
  const credentials_found = [...located(credentials, ours), ...located(await findShortValues(run, before, raw), false)];
  const { tree, uncollected } = withoutUnread(name, scrubbed, ours && Object.keys(run.grants.forwarded).length > 0);
  if (ours && tree === raw) return { tree, credentials_found, uncollected };

  const place = run.folder.path(name);
  const { owner } = run.launcher.session;
  if (ours) await updateTree(place, raw, tree, { owner });
  else await removeTree(place).then(() => writeTree(tree, place, { owner }));
  return { tree: await scanTree(place), credentials_found, uncollected };
}
