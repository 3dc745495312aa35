import { sha256 } from '../../core/digest.js';
import { LineSplitter } from '../../core/lines.js';
import { parseStored } from '../../record/common.js';
import { type RunRecord, runRecordSchema } from '../../record/run.js';
import { FILES, type RunFolder } from '../store/folder.js';

function isListed(folder: RunFolder, line: string): boolean {
  const lines = new LineSplitter();
  for (const chunk of folder.chunks(FILES.seal)) if (lines.push(chunk).includes(line)) return true;
  return false;
}

/** A record that is as it was sealed, or undefined. This checks that one file; `checkSeal` checks them all. */
export function sealedRecord(folder: RunFolder, path: string = FILES.record): RunRecord | undefined {
  if (!folder.has(path)) return undefined;
  const bytes = folder.read(path);
  if (!isListed(folder, `${sha256(bytes)}  ${path}`)) return undefined;
  return parseStored(runRecordSchema, bytes.toString(), folder.path(path), folder.restoreOrRemove);
}
