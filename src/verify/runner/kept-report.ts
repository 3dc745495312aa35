import { rmSync, writeFileSync } from 'node:fs';
import { extname } from 'node:path';
import type { Masker } from '../../secrets/masker.js';

/** Keeps the fixture's report beside the log, as `tests-report.xml` beside `tests.log`. An earlier one never stays. */
export function keepReport(logFile: string, report: string, content: Buffer | undefined, masker: Masker): void {
  const extension = /^\.\w{1,8}$/.exec(extname(report))?.[0] ?? '.txt';
  const file = `${logFile.replace(/\.log$/, '')}-report${extension}`;
  if (content) writeFileSync(file, masker.stream().end(content));
  else rmSync(file, { force: true });
}
