import { writeFileSync } from 'node:fs';
import { commandsPage } from './reference/commands.js';
import { keysPage } from './reference/keys.js';
import { reasonsPage } from './reference/reasons.js';

/** The manual's pages that are written from declarations in the code, by path. */
export function referencePages(): Record<string, string> {
  return {
    'docs/reference/commands.md': commandsPage(),
    'docs/reference/keys.md': keysPage(),
    'docs/reference/reasons.md': reasonsPage(),
  };
}

if (process.argv[1] === import.meta.filename) {
  for (const [path, text] of Object.entries(referencePages())) writeFileSync(path, text);
}
