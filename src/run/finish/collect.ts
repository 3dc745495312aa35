import { closeSync, openSync, writeFileSync } from 'node:fs';
import { Pace } from '../../core/pace.js';
import { listSome } from '../../core/text.js';
import { FILES } from '../../evidence/store/folder.js';
import { Masker, SHORTEST_SECRET } from '../../secrets/masker.js';
import { Scrubber } from '../../secrets/scrubber.js';
import { patchBetween } from '../../tree/git/patch.js';
import { SKIP_REASONS } from '../../tree/intake.js';
import { removeTree } from '../../tree/remove.js';
import { scanTree } from '../../tree/scan.js';
import { changesBetween, filterTree, sameEntry, type Tree } from '../../tree/tree.js';
import { makeFolder, updateTree, writeTree } from '../../tree/write.js';
import { tamperedPaths } from '../../verify/restore/protection.js';
import type { ActiveRun } from '../recorder.js';
import type { Capture, FolderName, Workbench } from '../stage/folders.js';

const MOST_SHORT_FINDINGS = 20;

export type Collected = Record<FolderName, Tree>;

/** A short value turns up by chance, so it is only reported, and only in what the subject wrote. */
async function reportShortValues(run: ActiveRun, name: FolderName, written: Tree): Promise<void> {
  const short = Object.entries(run.grants.forwarded).filter(([, value]) => value.trim().length < SHORTEST_SECRET);
  const found = await new Scrubber(new Masker(Object.fromEntries(short)), () => run.launcher.session.scratch()).find(
    written,
  );
  for (const { name: variable, path } of found.slice(0, MOST_SHORT_FINDINGS)) {
    run.record.credentials_found.push({ name: variable, path: `${name}/${path}`, scrubbed: false });
  }
}

/** Reports what was not read. Where a credential could hide in it, it is not kept either. */
function withoutUnsearched(run: ActiveRun, name: FolderName, tree: Tree, ours: boolean): Tree {
  const risky = ours && Object.keys(run.grants.forwarded).length > 0;
  let dropped = false;
  const kept = filterTree(tree, (path, entry) => {
    if (entry.type !== 'skipped') return true;
    const drop = risky && entry.why !== 'special';
    const why = `${SKIP_REASONS[entry.why]}${drop ? ', and was removed as it could not be searched for credentials' : ''}`;
    run.record.uncollected.push({ path: `${name}/${path}`, why });
    dropped ||= drop;
    return !drop;
  });
  return dropped ? kept : tree;
}

/** Leaves one of the subject's folders fit to keep, and returns what it then holds. */
async function settle(run: ActiveRun, bench: Workbench, name: FolderName, { raw, kept }: Capture): Promise<Tree> {
  const ours = name !== 'workspace' || !run.inPlace;
  const place = run.folder.path(name);
  const { owner } = run.launcher.session;
  for (const found of kept.found) {
    run.record.credentials_found.push({ name: found.name, path: `${name}/${found.path}`, scrubbed: ours });
  }
  const start = name === 'workspace' ? bench.original : undefined;
  await reportShortValues(run, name, new Map([...raw].filter(([path, entry]) => !sameEntry(start?.get(path), entry))));
  const tree = withoutUnsearched(run, name, kept.tree, ours);
  if (ours && tree === raw) return tree;
  if (ours) await updateTree(place, raw, tree, { owner });
  else await removeTree(place).then(() => writeTree(tree, place, { owner }));
  return scanTree(place);
}

async function writePatch(file: string, before: Tree, after: Tree): Promise<void> {
  const pace = new Pace();
  const fd = openSync(file, 'w');
  try {
    for (const part of patchBetween(before, after)) {
      writeFileSync(fd, part);
      if (pace.due) await pace.rest();
    }
  } finally {
    closeSync(fd);
  }
}

function warnOfFindings(run: ActiveRun): void {
  const { record } = run;
  const unique = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
  record.credentials_found = unique(record.credentials_found);
  record.uncollected = unique(record.uncollected);
  for (const scrubbed of [true, false]) {
    const places = record.credentials_found
      .filter((one) => one.scrubbed === scrubbed)
      .map((one) => `${one.name} in ${one.path}`);
    const message = `${scrubbed ? 'found and scrubbed' : 'found and left in place'}: ${listSome(places)}`;
    if (places.length > 0) run.warn({ code: 'credential_found', message });
  }
  const left = record.uncollected.map(({ path, why }) => `${path} (${why})`);
  if (left.length > 0) run.warn({ code: 'uncollected', message: `not collected: ${listSome(left)}` });
}

/** Scrubs what the subject left, and records how the workspace changed. */
export async function collect(run: ActiveRun, bench: Workbench): Promise<Collected> {
  const { record, folder, plan } = run;
  for (const name of ['workspace', 'home', 'state']) {
    if (!folder.has(name)) makeFolder(folder.path(name), run.launcher.session.owner);
  }
  const capture = bench.current ?? (await bench.capture('workspace'));
  const workspace = await settle(run, bench, 'workspace', capture);
  const home = await settle(run, bench, 'home', await bench.capture('home'));
  const state = await settle(run, bench, 'state', await bench.capture('state'));
  warnOfFindings(run);
  // Before the first round, the workspace may be half laid out, and none of that is the subject's doing.
  const after = record.rounds.length > 0 ? workspace : bench.original;
  record.changes = changesBetween(bench.original, after);
  if (!bench.current && record.rounds.length > 0)
    record.tampered = tamperedPaths(bench.original, capture.kept.tree, plan.protect);
  await writePatch(folder.path(FILES.diff), bench.original, after);
  return { workspace, home, state };
}
