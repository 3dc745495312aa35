import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../core/digest.js';
import { trustError } from '../../core/errors.js';
import { listSome } from '../../core/text.js';
import { storedTreeSchema } from '../../record/tree.js';
import { scanTree } from '../../tree/scan.js';
import { differingPaths, type Entry, type Tree } from '../../tree/tree.js';
import { fromRow } from '../snapshots/rows.js';
import { FILES, type RunFolder } from '../store/folder.js';
import { isOutsideSeal, manifestLine, renderSums } from './seal.js';

export interface SealFault {
  path: string;
  fault: 'changed' | 'missing' | 'added' | 'mode' | 'link';
}

export interface SealCheck {
  /** Undefined if there is no seal. */
  digest: string | undefined;
  faults: SealFault[];
  /** What was sealed, without later additions. It is sound only if those are the only faults. */
  tree: Tree;
}

function faultBetween(sealed: Entry | undefined, found: Entry | undefined): SealFault['fault'] {
  if (!sealed) return 'added';
  if (!found) return 'missing';
  if (sealed.type === 'link' || found.type === 'link') return 'link';
  if (sealed.type === 'file' && found.type === 'file' && sealed.digest !== found.digest) return 'changed';
  return sealed.mode === found.mode ? 'changed' : 'mode';
}

/** Compares a run folder with its seal. It needs no engine and changes nothing. */
export async function checkSeal(folder: RunFolder, signal?: AbortSignal): Promise<SealCheck> {
  const unusable = [FILES.seal, FILES.manifest].flatMap((path): SealFault[] => {
    const stats = lstatSync(join(folder.dir, path), { throwIfNoEntry: false });
    return stats?.isFile() ? [] : [{ path, fault: stats ? 'link' : 'missing' }];
  });
  if (unusable.length > 0) return { digest: undefined, faults: unusable, tree: new Map() };
  const [sums, manifest] = [folder.read(FILES.seal), folder.read(FILES.manifest)];
  const digest = sha256(sums);
  if (!sums.includes(manifestLine(manifest))) {
    const faults = [FILES.manifest, FILES.seal].map((path): SealFault => ({ path, fault: 'changed' }));
    return { digest, faults, tree: new Map() };
  }

  const { entries } = folder.readJson(FILES.manifest, storedTreeSchema);
  const locate = (path: string): { file: string; offset: number } => ({ file: `${folder.dir}/${path}`, offset: 0 });
  const tree = new Map(entries.map((row) => [row[0], fromRow(row, locate)]));
  const found = await scanTree(folder.dir, { exclude: isOutsideSeal, earlier: tree, signal });
  const faults = differingPaths(tree, found).map((path) => ({
    path,
    fault: faultBetween(tree.get(path), found.get(path)),
  }));
  if (!sums.equals(renderSums(manifest, entries))) faults.unshift({ path: FILES.seal, fault: 'changed' });
  return { digest, faults, tree };
}

export function describeFault({ path, fault }: SealFault): string {
  const words = {
    changed: 'was changed',
    missing: 'is missing',
    added: 'was added',
    mode: 'has another mode',
    link: 'is another link',
  };
  return `${path} ${words[fault]}`;
}

export function brokenSeal(folder: RunFolder, faults: SealFault[]): Error {
  const message = `the seal of ${folder.name} is broken: ${listSome(faults.map(describeFault))}`;
  const hint =
    folder.state() === 'interrupted'
      ? 'If its launcher was killed, `dogfood resume` finishes and seals it.'
      : 'Undo that, or restore the run folder from a copy.';
  return trustError('broken_seal', message, hint);
}
