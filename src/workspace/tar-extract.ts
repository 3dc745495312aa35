import { ftruncateSync, linkSync, writeSync } from 'node:fs';
import { isPlainPath, osPath } from '../core/names.js';
import { KIB } from '../core/units.js';
import { MAX_FILE_SIZE } from './scan.js';
import { badArchive, readTar, type TarMember } from './tar-read.js';
import { parentOf, type SkipReason } from './tree.js';
import { isTooDeep } from './walk.js';
import { makeFolder, TreeWriter } from './write.js';

const ZEROES = Buffer.alloc(256 * KIB);

export interface Extracted {
  skipped: Map<string, SkipReason>;
  /** The path of a file too large to read through. The extraction ended there. */
  stoppedAt?: string;
}

/** Runs of zeroes are left as holes, so that a sparse file stays one. */
async function writeMember(writer: TreeWriter, path: string, member: TarMember): Promise<void> {
  const fd = writer.openFile(path);
  try {
    let position = 0;
    for await (const chunk of member.content()) {
      const hole = chunk.length >= 4 * KIB && chunk.equals(ZEROES.subarray(0, chunk.length));
      for (let done = 0; !hole && done < chunk.length; ) {
        done += writeSync(fd, chunk, done, chunk.length - done, position + done);
      }
      position += chunk.length;
    }
    ftruncateSync(fd, member.size);
  } finally {
    writer.closeFile(fd, member);
  }
}

/** Unpacks the archive of one folder into a new one. The archive is not trusted: nothing can land outside. */
export async function extractTar(archive: AsyncIterable<Buffer>, root: string): Promise<Extracted> {
  makeFolder(root);
  const writer = new TreeWriter(root);
  const skipped = new Map<string, SkipReason>();
  const placed = new Map<string, TarMember['type'] | 'skipped'>([['', 'dir']]);
  const inside = (name: string): string => name.replace(/^\/?[^/]*\/?/, '');
  for await (const member of readTar(archive)) {
    const path = inside(member.name);
    if (path === '') continue;
    const parent = placed.get(parentOf(path));
    if (!isPlainPath(path) || placed.has(path) || (parent !== 'dir' && parent !== 'skipped')) {
      throw badArchive(`${member.name} has no place in it`);
    }
    if (member.size > MAX_FILE_SIZE) return { skipped, stoppedAt: path };
    const { type, link } = member;
    const lost = type === 'special' || (type === 'hardlink' && placed.get(inside(link)) !== 'file');
    const why = lost ? 'special' : type === 'dir' && isTooDeep(path) ? 'too-deep' : undefined;
    placed.set(path, why || parent === 'skipped' ? 'skipped' : type);
    if (parent === 'skipped') continue;
    if (why) skipped.set(path, why);
    else if (type === 'dir') writer.folder(path, member.mode);
    else if (type === 'link') writer.link(path, link);
    else if (type === 'hardlink') linkSync(osPath(`${root}/${inside(link)}`), osPath(`${root}/${path}`));
    else await writeMember(writer, path, member);
  }
  writer.finish();
  return { skipped };
}
