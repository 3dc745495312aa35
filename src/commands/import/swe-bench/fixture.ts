import { stringify } from 'smol-toml';
import { FIXTURE_FILE } from '../../../config/fixture.js';
import { SWE_BENCH_FILES } from '../../../config/swe-bench.js';
import { LOG_PARSERS, type LogParser, type SweBenchGrader } from '../../../record/run/grader.js';
import { type Tree, treeOfTexts } from '../../../tree/tree.js';
import type { Row } from './rows.js';

const PROMPT_FILE = 'prompt.md';
/** The official harness's default. */
const TEST_TIMEOUT = '30m';
const SOLVE = `#!/bin/bash
git apply --verbose /solution/patch.diff || patch --batch --forward --fuzz=5 -p1 -i /solution/patch.diff
`;

function parserOf({ log_parser }: Row): LogParser | undefined {
  return LOG_PARSERS.find((parser) => log_parser === `parse_log_${parser}`);
}

/** Why a row cannot be graded as the official harness would, if it cannot. */
export function whyRefused(row: Row): string | undefined {
  if (!parserOf(row))
    return `has the log parser ${row.log_parser}, and only pytest's, Django's and sympy's logs are read`;
  if (row.eval_type && row.eval_type !== 'pass_and_fail')
    return `has the eval_type ${row.eval_type}, not pass_and_fail`;
  return row.FAIL_TO_PASS.length === 0 ? 'has no test in FAIL_TO_PASS, so it would pass untouched' : undefined;
}

/** The files of the fixture for a row that is not refused. */
export function fixtureOf(row: Row): Tree {
  const settings = {
    prompt_file: PROMPT_FILE,
    git: 'keep',
    environment: { image: row.image, workdir: '/testbed' },
    verify: { grader: 'swe-bench', timeout: TEST_TIMEOUT },
  };
  const lists: Omit<SweBenchGrader, 'kind'> = {
    instance_id: row.instance_id,
    log_parser: parserOf(row) as LogParser,
    fail_to_pass: row.FAIL_TO_PASS,
    pass_to_pass: row.PASS_TO_PASS,
  };
  return treeOfTexts({
    [FIXTURE_FILE]: stringify(settings),
    [PROMPT_FILE]: row.problem_statement,
    [SWE_BENCH_FILES.script]: row.eval_script,
    [SWE_BENCH_FILES.lists]: `${JSON.stringify(lists, null, 2)}\n`,
    ...(row.patch && { 'solution/patch.diff': row.patch, 'solution/solve.sh': SOLVE }),
  });
}
