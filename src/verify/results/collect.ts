import { closeSync, readFileSync } from 'node:fs';
import { errnoOf, messageOf } from '../../core/errors.js';
import { isPlainPath } from '../../core/names.js';
import { formatSize, MIB } from '../../core/units.js';
import { openPlain } from '../../workspace/content.js';
import { parentOf, type Tree } from '../../workspace/tree.js';
import { lstatIfThere } from '../../workspace/walk.js';
import type { Slot } from '../bed-types.js';
import { hasTestName } from '../paths.js';
import { readEvents } from './events.js';
import { readGo } from './go.js';
import { type FileFinder, Results } from './results.js';

interface Sources {
  tree: Tree;
  report: string | undefined;
  witness: string | undefined;
}

const LARGEST = 64 * MIB;

/** Reads a file that the tests left, unless it is anything but a plain file of a sane size, in plain folders. */
function readUntrusted(root: string, path: string, results: Results): string | undefined {
  try {
    if (!isPlainPath(path)) return undefined;
    for (let folder = parentOf(path); folder !== ''; folder = parentOf(folder)) {
      if (!lstatIfThere(`${root}/${folder}`)?.isDirectory()) return undefined;
    }
    const stats = lstatIfThere(`${root}/${path}`);
    if (!stats) return undefined;
    if (!stats.isFile() || stats.size > LARGEST) {
      results.cutShort = `${path} is not a plain file of at most ${formatSize(LARGEST)}`;
      return undefined;
    }
    const fd = openPlain(`${root}/${path}`);
    try {
      return readFileSync(fd, 'utf8');
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    if (!['EACCES', 'ELOOP', 'ENAMETOOLONG'].includes(errnoOf(error) ?? '')) throw error;
    results.cutShort = `${path} cannot be read`;
    return undefined;
  }
}

function fromHooks(kit: string, witness: string | undefined): Results {
  const results = new Results();
  readEvents(readUntrusted(kit, 'events', results) ?? '', results);
  readGo(readUntrusted(kit, 'go-events', results) ?? '', results, witness);
  return results;
}

async function fromReport(workspace: string, report: string, tree: Tree): Promise<Results> {
  const results = new Results();
  const text = readUntrusted(workspace, report, results)?.trimStart();
  if (!text) {
    results.cutShort ??= `the tests wrote no report at ${report}`;
    return results;
  }
  const isXml = text.startsWith('<');
  results.runners.add(isXml ? 'junit' : 'tap');
  const read = isXml ? (await import('./junit.js')).readJunit : (await import('./tap.js')).readTap;
  // Some runners pass a whole file off as a test. A test that is named after its input is not that.
  const fileNamed: FileFinder = (name) => {
    const path = name.replace(/^\/(?:.*\/)?workspace\//, '');
    return /\.[cm]?[jt]sx?$/.test(path) && (hasTestName(path) || path.includes('test/')) && tree.has(path)
      ? path
      : undefined;
  };
  try {
    read(text, results, fileNamed);
  } catch (error) {
    results.cutShort = `${report} cannot be parsed: ${messageOf(error).split('\n')[0]?.slice(0, 200)}`;
  }
  return results;
}

/** The results of a finished job: from its report if it has one, which must then agree with our hooks. */
export async function collect(slot: Slot, { tree, report, witness }: Sources): Promise<Results> {
  const hooked = fromHooks(await slot.fetch('kit'), witness);
  if (report === undefined) return hooked;
  const results = await fromReport(await slot.fetch('workspace'), report, tree);
  results.cutShort ??= hooked.cutShort;
  for (const [file, status] of hooked.files) results.mark(file, status);
  for (const oddity of hooked.oddities) results.oddities.add(oddity);
  if (results.runner && hooked.counts.failed > 0 && results.counts.failed === 0) {
    results.cutShort ??= `${report} shows no failure, but ${hooked.runner} saw one`;
  }
  return results;
}
