import { StringDecoder } from 'node:string_decoder';
import { listSome, plural, printableLines } from '../../../core/text/format.js';
import { DIFF } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';
import { paint } from '../../terminal.js';

export const diffCommand: CommandSpec<typeof DIFF> = {
  declaration: DIFF,
  summary: 'print what a run changed, as a patch',
  examples: ['dogfood diff last | git apply', 'dogfood diff long-01 --since 2 --round 3'],
  async action(options, { terminal }) {
    const { id, changes, ignored, patch } = (await import('../../../commands/kept/diff.js')).diff(options);
    if (terminal.mode !== 'text') {
      terminal.json({ id, changes, ignored, diff: Buffer.concat([...patch]).toString() });
      return 0;
    }
    // A pipe gets the exact bytes, for `git apply`. A screen gets text.
    const decoder = new StringDecoder();
    for (const chunk of patch) {
      await terminal.pass(process.stdout, process.stdout.isTTY ? printableLines(decoder.write(chunk)) : chunk);
    }
    const leftOut = `dogfood: left out ${plural(ignored.length, 'ignored file')} (${listSome(ignored, 2)}); add --all for every file`;
    if (ignored.length > 0) terminal.note(paint('dim', leftOut));
    return 0;
  },
};
