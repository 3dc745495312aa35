import { spawnSync } from 'node:child_process';
import type { RunHooks } from '../context/options.js';
import type { Terminal } from './terminal.js';

/** Puts the user's terminal into raw mode and follows its size, for as long as the shell runs. */
function watchSize(screen: NodeJS.WriteStream, resize: (columns: number, rows: number) => void): () => void {
  const report = (): void => resize(screen.columns, screen.rows);
  process.stdin.setRawMode(true);
  // Node's raw mode still rewrites line ends, which the terminal inside has already done where it should.
  spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] });
  screen.on('resize', report);
  report();
  return () => {
    screen.off('resize', report);
    process.stdin.setRawMode(false);
  };
}

/** Joins a shell to our own standard streams. Its output passes unchanged, or no editor would work in it. */
export function shellOptions(terminal: Terminal): Pick<RunHooks, 'shell' | 'onOutput'> {
  const screen = terminal.stream;
  const interactive = process.stdin.isTTY && screen.isTTY;
  return {
    shell: { input: process.stdin, watchSize: interactive ? (resize) => watchSize(screen, resize) : undefined },
    onOutput: (name, chunk) => terminal.pass(name === 'stdout' ? screen : process.stderr, chunk),
  };
}
