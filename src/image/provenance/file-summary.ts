import { deflateRawSync, inflateRawSync } from 'node:zlib';
import * as z from 'zod';
import { sha256 } from '../../core/digest.js';
import { MIB } from '../../core/text/units.js';
import { parentOf } from '../../tree/tree.js';
import type { Manifest } from '../context/manifest.js';

// A file summary names the files that differ from an image's. It only explains: the full digest decides.

/** Short digests by path. A key that ends in a slash stands for all that its folder holds, and `/` for everything. */
export type FileSummary = Map<string, string>;

/** The engine copies labels into every container and every reply, so a large context is summarized by folders. */
export const LABEL_ENTRIES = 400;

/** The folders to show as one entry each, so that at most `most` entries remain. Small folders near the top are expanded first. */
export function foldersToCollapse(manifest: Manifest, most: number): Set<string> {
  const sizes = new Map<string, number>();
  for (const path of manifest.keys()) sizes.set(parentOf(path), (sizes.get(parentOf(path)) ?? 0) + 1);
  const depth = (folder: string): number => (folder === '' ? 0 : folder.split('/').length);
  const expanded = new Set<string>();
  const collapsed = new Set<string>();
  let room = most;
  for (const [folder, size] of [...sizes].sort(([a, m], [b, n]) => depth(a) - depth(b) || m - n)) {
    if (folder !== '' && !expanded.has(parentOf(folder))) continue;
    (size <= room ? expanded : collapsed).add(folder);
    if (size <= room) room -= size;
  }
  return collapsed;
}

export function summarizeFiles(manifest: Manifest, collapsed: ReadonlySet<string> = new Set()): FileSummary {
  const collapsedAbove = (path: string): string | undefined => {
    if (path === '') return undefined;
    return collapsed.has(parentOf(path)) ? `${parentOf(path)}/` : collapsedAbove(parentOf(path));
  };
  const texts = new Map<string, string>();
  for (const [path, description] of manifest) {
    const key = collapsedAbove(path) ?? path;
    texts.set(key, `${texts.get(key) ?? ''}${path}\0${description}\0`);
  }
  return new Map(Array.from(texts, ([key, text]) => [key, sha256(text).slice(0, 6)]));
}

export function encodeSummary(summary: FileSummary): string {
  return deflateRawSync(JSON.stringify([[...summary.keys()], [...summary.values()].join('')])).toString('base64');
}

export function decodeSummary(packed: string | undefined): FileSummary | undefined {
  try {
    const json = inflateRawSync(Buffer.from(packed ?? '', 'base64'), { maxOutputLength: 64 * MIB }).toString();
    const [keys, digests] = z.tuple([z.array(z.string()), z.string()]).parse(JSON.parse(json));
    return new Map(keys.map((key, at) => [key, digests.slice(at * 6, at * 6 + 6)]));
  } catch {
    return undefined;
  }
}

/** One line for each file, or collapsed folder, that differs. */
export function changesSince(before: FileSummary, manifest: Manifest): string[] {
  const collapsed = [...before.keys()].filter((key) => key.endsWith('/')).map((key) => key.slice(0, -1));
  const now = summarizeFiles(manifest, new Set(collapsed));
  return [...new Set([...now.keys(), ...before.keys()])].flatMap((key) => {
    if (before.get(key) === now.get(key)) return [];
    if (key.endsWith('/')) return [`files in ${key === '/' ? 'the context' : key} changed`];
    return [`${key} ${!before.has(key) ? 'was added' : now.has(key) ? 'changed' : 'was deleted'}`];
  });
}
