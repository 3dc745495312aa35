import { messageOf, usageError } from '../core/errors.js';
import { type SweBenchGrader, sweBenchSchema } from '../record/run/grader.js';
import type { Fixture } from './fixture.js';
import { contained, readInside } from './inside.js';
import { check } from './toml.js';

/** What a fixture with `grader = "swe-bench"` holds. */
export const SWE_BENCH_FILES = { script: 'hidden/test.sh', lists: 'hidden/swe-bench.json' } as const;

function readGrader(root: string): SweBenchGrader {
  contained(root, SWE_BENCH_FILES.script, 'file');
  const { file, text } = readInside(root, SWE_BENCH_FILES.lists);
  const hint = 'Mend it, or run `dogfood import swe-bench` again.';
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw usageError('bad_fixture', `${file} is not JSON: ${messageOf(error)}`, hint);
  }
  return { kind: 'swe-bench', ...check(sweBenchSchema.omit({ kind: true }), value, file, hint) };
}

/** As in the official harness, the subject may edit tests, since the script puts them back, and is root if it may be. */
export function asSweBenchRow(root: string, fixture: Fixture): Fixture {
  const { environment, verify } = fixture;
  if (!environment || verify.command || verify.report || verify.optional) {
    const message = `the fixture ${root} has grader = "swe-bench", which needs [environment] and takes no command, report or optional`;
    throw usageError(
      'bad_fixture',
      message,
      `The script is ${SWE_BENCH_FILES.script}, and the tests are listed in ${SWE_BENCH_FILES.lists}.`,
    );
  }
  return {
    ...fixture,
    grader: readGrader(root),
    verify: { protect: [], ...verify },
    environment: { ...environment, root: environment.root ?? 'preferred', temporary: ['/tests', '/solution'] },
  };
}
