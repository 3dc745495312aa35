// A script whose test runner is not in the image still writes a reward of 0. That 0 is no score.
import type { Reason } from '../../core/reasons.js';
import { MEND_ENVIRONMENT } from '../baseline/obstacle.js';

const RUNNERS = ['pytest', 'jest', 'vitest', 'mocha', 'tox', 'bats', 'rspec', 'phpunit'];
/** These count only where they start tests, since a task may be to install one. */
const TOOLS = ['python', 'python3', 'node', 'go', 'cargo'];
const STARTS_TESTS = ' +(-m (pytest|unittest)|--test|test)';

const NOT_FOUND = /^\S+: (?:line )?\d+: (\w+): (?:command )?not found$/;
const NO_PYTEST_MODULE = /^\S*python[\d.]*: No module named pytest$/;
const TESTS_RAN = /^=+ test session starts|^(=+ )?\d+ (passed|failed|errors?)\b.* in [\d.]+ ?s|^Ran \d+ tests? in /;

/** A pattern for the command that a line says is missing, if that starts tests. */
function missingCommand(line: string): string | undefined {
  if (NO_PYTEST_MODULE.test(line)) return '-m pytest';
  const name = NOT_FOUND.exec(line)?.[1] ?? '';
  if (TOOLS.includes(name)) return name + STARTS_TESTS;
  return RUNNERS.includes(name) ? name : undefined;
}

/** Watches a test script's output for a test runner that is not there. */
export class RunnerWatcher {
  readonly #scripts: string[];
  /** The first line that said so of each command. */
  readonly #complaints = new Map<string, string>();
  #testsRan = false;

  constructor(scripts: string[]) {
    this.#scripts = scripts;
  }

  line(text: string): void {
    this.#testsRan ||= TESTS_RAN.test(text);
    const command = missingCommand(text);
    if (command && !this.#complaints.has(command)) this.#complaints.set(command, text.slice(0, 200));
  }

  get failure(): Reason | undefined {
    const [, line] = [...this.#complaints].find(([command]) => this.#starts(command)) ?? [];
    if (this.#testsRan || line === undefined) return undefined;
    return { code: 'runner_missing', message: `the tests cannot start: ${line}`, hint: MEND_ENVIRONMENT };
  }

  #starts(command: string): boolean {
    const start = new RegExp(`^[^#\\n]*(?<![\\w./-])${command}(?![\\w.-])`, 'm');
    return this.#scripts.some((script) => start.test(script));
  }
}
