import { sha256 } from '../../core/digest.js';
import { LineSplitter } from '../../core/text/lines.js';
import { parseStored } from '../../record/common.js';
import { type RunRecord, runRecordSchema } from '../../record/run/run.js';
import { FILES, type RunFolder } from '../store/folder.js';

function isListed(folder: RunFolder, line: string): boolean {
  const lines = new LineSplitter();
  for (const chunk of folder.chunks(FILES.seal)) if (lines.push(chunk).includes(line)) return true;
  return false;
}

/** A file that is as it was sealed, or undefined. This checks that one file; `checkSeal` checks them all. */
export function sealedFile(folder: RunFolder, path: string): Buffer | undefined {
  const bytes = folder.has(path) ? folder.read(path) : undefined;
  return bytes && isListed(folder, `${sha256(bytes)}  ${path}`) ? bytes : undefined;
}

export function sealedRecord(folder: RunFolder, path: string = FILES.record): RunRecord | undefined {
  const bytes = sealedFile(folder, path);
  return bytes && parseStored(runRecordSchema, bytes.toString(), folder.path(path), folder.restoreOrRemove);
}
