import type { Readable } from 'node:stream';
import type { Scope } from '../core/async/scope.js';
import type { Process } from './types.js';

/** Starts the best shell that an image has. */
export const SHELL_LINE = 'command -v bash >/dev/null && exec bash; exec sh';

export interface ShellTerminal {
  input: Readable;
  /** With a size, the shell gets a terminal. Call `resize` whenever it changes; the function returned stops that. */
  watchSize?: ((resize: (columns: number, rows: number) => void) => () => void) | undefined;
}

export function connectShell(scope: Scope, { input, watchSize }: ShellTerminal, child: Process): void {
  input.pipe(child.stdin);
  scope.defer(() => input.unpipe(child.stdin));
  if (watchSize) scope.defer(watchSize((columns, rows) => void child.resize(columns, rows)));
}
