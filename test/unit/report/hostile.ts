import type { RunRecord } from '../../../src/record/run.js';
import { PROVENANCE, runRecord, storeRun } from './records.js';

/** Text that would be more than text in a page, in XML, in Markdown or on a terminal. */
export const HOSTILE =
  '</noscript></pre></script><img src=x onerror="document.title=1">]]>&lt; | `x` [a](https://example.com) @all \x1b[2J\0\u202e\ufffe\n# two';

/** A run that has it wherever text can be. */
export function storeHostileRun(root: string, id: string): string {
  const plain = runRecord(id, 'failed');
  const note = { code: HOSTILE, message: HOSTILE, hint: HOSTILE };
  const record = {
    ...plain,
    reasons: [note],
    warnings: [note],
    prompt: HOSTILE,
    command: [HOSTILE],
    vars: { [HOSTILE]: id + HOSTILE },
    fixture: { name: HOSTILE, digest: id, in_place: false },
    provenance: { ...PROVENANCE, image: HOSTILE, image_commit: HOSTILE, differences: [HOSTILE] },
    verification: { ...plain.verification, command: HOSTILE, still_failing: [HOSTILE] },
    tampered: [HOSTILE],
  } as RunRecord;
  const diff = `diff --git a/${HOSTILE} b/${HOSTILE}\n@@ -1 +1 @@ ${HOSTILE}\n+${HOSTILE}\n`;
  return storeRun(root, record, { 'out/stdout.log': HOSTILE, 'changes.diff': diff });
}
