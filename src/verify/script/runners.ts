// A script whose test runner is not in the image still writes a reward of 0. That 0 is no score.
import type { Note } from '../../record/common.js';
import { MEND_ENVIRONMENT } from '../baseline/obstacle.js';
import { readUntrusted } from '../results/untrusted-files.js';

const RUNNERS = ['pytest', 'jest', 'vitest', 'mocha', 'tox', 'bats', 'rspec', 'phpunit'];
/** These count only where they start tests, since a task may be to install one. */
const TOOLS = ['python', 'python3', 'node', 'go', 'cargo'];
const STARTS_TESTS = ' +(-m (pytest|unittest)|--test|test)';
const PYTEST_MODULE = 'pytest-module';

const NOT_FOUND = /^\S+: (?:line )?\d+: (\w+): (?:command )?not found$/;
const NO_PYTEST_MODULE = /^\S*python[\d.]*: No module named pytest$/;
const TESTS_RAN = /^=+ test session starts|^(=+ )?\d+ (passed|failed|errors?)\b.* in [\d.]+ ?s|^Ran \d+ tests? in /;

/** The file among the results that has the output of `LIST_ABSENT`. */
export const ABSENT = 'absent';

/** Prints the runners that the container lacks. It runs none of the subject's code. */
export const LIST_ABSENT: string = `for name in ${[...RUNNERS, ...TOOLS].join(' ')}; do command -v $name >/dev/null || echo $name; done
python3 -I -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("pytest"))' 2>/dev/null || echo ${PYTEST_MODULE}`;

function commandOf(name: string): string | undefined {
  if (name === PYTEST_MODULE) return '-m pytest';
  if (TOOLS.includes(name)) return name + STARTS_TESTS;
  return RUNNERS.includes(name) ? name : undefined;
}

/** Watches a test script's output for a test runner that is not there. */
export class RunnerWatcher {
  readonly #scripts: string[];
  /** The first line that said so of each runner. */
  readonly #complaints = new Map<string, string>();
  #testsRan = false;

  constructor(scripts: string[]) {
    this.#scripts = scripts;
  }

  line(text: string): void {
    this.#testsRan ||= TESTS_RAN.test(text);
    const name = NO_PYTEST_MODULE.test(text) ? PYTEST_MODULE : NOT_FOUND.exec(text)?.[1];
    if (name && commandOf(name) && !this.#complaints.has(name)) this.#complaints.set(name, text.slice(0, 200));
  }

  /** The subject's code can print anything, so the script must start the runner, and the container must lack it. */
  failure(logs: string): Note | undefined {
    if (this.#testsRan || this.#complaints.size === 0) return undefined;
    const absent = String(readUntrusted(logs, `verifier/${ABSENT}`)).split('\n');
    const [, line] = [...this.#complaints].find(([name]) => absent.includes(name) && this.#starts(name)) ?? [];
    if (line === undefined) return undefined;
    return { code: 'runner_missing', message: `the tests cannot start: ${line}`, hint: MEND_ENVIRONMENT };
  }

  #starts(name: string): boolean {
    const command = new RegExp(`^[^#\\n]*(?<![\\w./-])${commandOf(name)}(?![\\w.-])`, 'm');
    return this.#scripts.some((script) => command.test(script));
  }
}
