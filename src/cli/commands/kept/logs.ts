import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import type { LogName, LogsResult } from '../../../commands/kept/logs.js';
import { printableLines } from '../../../core/text/format.js';
import { LOGS } from '../../../options/commands/kept.js';
import type { CommandSpec } from '../../command.js';
import type { Terminal } from '../../terminal.js';

/** A chunk may end inside a character. */
function logDecoder(): (log: LogName, chunk: Buffer) => string {
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder(), tests: new StringDecoder() };
  return (log, chunk) => decoders[log].write(chunk);
}

/** A pipe gets the exact bytes. A screen gets text, which cannot steer it. */
async function printText(terminal: Terminal, { output }: LogsResult): Promise<void> {
  const decode = logDecoder();
  for await (const { log, chunk } of output) {
    const stream = log === 'stderr' ? process.stderr : process.stdout;
    await terminal.pass(stream, stream.isTTY ? printableLines(stripVTControlCharacters(decode(log, chunk))) : chunk);
  }
}

async function printJson(terminal: Terminal, { id, output }: LogsResult, tests: boolean | undefined): Promise<void> {
  const decode = logDecoder();
  const texts: Partial<Record<LogName, string>> = tests ? { tests: '' } : { stdout: '', stderr: '' };
  for await (const { log, chunk } of output) {
    if (terminal.mode === 'jsonl') terminal.json({ id, log, text: decode(log, chunk) });
    else texts[log] += decode(log, chunk);
  }
  if (terminal.mode === 'json') terminal.json({ id, ...texts });
}

export const logsCommand: CommandSpec<typeof LOGS> = {
  declaration: LOGS,
  summary: "print the subject's output, or the tests'",
  examples: ['dogfood logs last --tests', 'dogfood logs last --follow'],
  async action(options, { terminal, signal }) {
    const result = (await import('../../../commands/kept/logs.js')).logs({ ...options, signal });
    await (terminal.mode === 'text' ? printText(terminal, result) : printJson(terminal, result, options.tests));
    return 0;
  },
};
