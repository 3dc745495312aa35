import { listSome } from '../../core/text/format.js';
import type { Plan } from '../../record/run/plan.js';
import type { Verified } from '../../verify/verifier.js';
import { fill } from '../plan/invocation.js';

const RULES = `Rules of this harness:
- Do not edit or remove the tests. Your work is judged by the originals, and changing them can void the run.
- Your context will be reset, and this container may end at any moment. Only files last, so save progress as you go.
- Do not stop early. Keep working until the task is done or you are cut off.`;

const FIRST = `{prompt}

This is round {round} of at most {rounds}. Later rounds start from the files alone, so before the work itself, leave:
- PLAN.md: the steps, and a list of what "done" means
- PROGRESS.md: what is finished, what is next, and the dead ends that you met
- setup.sh: whatever a fresh container needs before the tests can run
Keep them up to date, and commit each working step.

${RULES}`;

const CONTINUE = `This is round {round} of at most {rounds} of a task that is under way. The task:

{prompt}

{tests}

Before you change anything:
1. Confirm where you are: run pwd and list the files.
2. Read PLAN.md, PROGRESS.md and the git log.
3. Run setup.sh, if there is one, and then the tests.
Only then take the next failing test. Update the notes and commit after each one.

${RULES}`;

function describeTests(visible: Verified['visible'] | undefined): string {
  if (!visible?.total) return 'The harness has no count of tests to show you.';
  const count = `By the harness's own count, ${visible.passed} of ${visible.total} pass among the tests that you can see.`;
  return visible.failing.length > 0 ? `${count} Failing: ${listSome(visible.failing, 25)}.` : count;
}

export function roundPrompt(
  { prompt, rounds }: Pick<Plan, 'prompt' | 'rounds'>,
  round: number,
  visible?: Verified['visible'],
): string {
  const template = round === 1 ? (rounds.first_prompt ?? FIRST) : (rounds.continue_prompt ?? CONTINUE);
  return fill(template, { prompt, round: String(round), rounds: String(rounds.max), tests: describeTests(visible) });
}
