import { stringify } from 'smol-toml';

/** The files of a small Harbor task in `folder`: write "hello" into /app/answer. */
export function harborTask(folder, config = {}, files = {}) {
  const all = {
    'task.toml': stringify({ schema_version: '1.4', ...config }),
    'instruction.md': 'Write hello into /app/answer.\n',
    'environment/Dockerfile': 'FROM dogfood-base:local\nWORKDIR /app\n',
    'solution/solve.sh': 'echo hello > answer\n',
    'tests/test.sh': [
      'if grep -qx hello answer; then status=passed reward=1; else status=failed reward=0; fi',
      `echo '{"results":{"tests":[{"name":"greets","status":"'$status'","message":"no hello"}]}}' > /logs/verifier/ctrf.json`,
      'echo $reward > /logs/verifier/reward.txt',
      'exit 3',
    ].join('\n'),
    ...files,
  };
  const present = Object.entries(all).filter(([, text]) => text !== undefined);
  return Object.fromEntries(present.map(([path, text]) => [`${folder}/${path}`, text]));
}

export const START = ": '>>>>> Start Test Output'";
export const END = ": '>>>>> End Test Output'";

/** A row in SWE-bench's form, about a file `sum.py` whose `add` subtracts. */
export function sweBenchRow(fields = {}) {
  const tests = [
    'import unittest, sum',
    'class T(unittest.TestCase):',
    '  def test_adds(self): self.assertEqual(sum.add(1, 2), 3)',
    '  def test_zero(self): self.assertEqual(sum.add(1, 0), 1)',
    '  def test_unlisted(self): self.fail()',
  ];
  return {
    instance_id: 'shop__sum-1',
    problem_statement: 'add subtracts',
    patch: '--- a/sum.py\n+++ b/sum.py\n@@ -1 +1 @@\n-def add(a, b): return a - b\n+def add(a, b): return a + b\n',
    image: 'shop-sum:local',
    eval_script: [
      ...[
        '#!/bin/bash',
        'set -uxo pipefail',
        'cd /testbed',
        'git diff HEAD',
        "cat > test_sum.py <<'EOF'",
        ...tests,
        'EOF',
      ],
      ...[START, 'python3 -m unittest -v test_sum', END, ''],
    ].join('\n'),
    log_parser: 'parse_log_django',
    FAIL_TO_PASS: '["test_adds (test_sum.T.test_adds)"]',
    PASS_TO_PASS: ['test_zero (test_sum.T.test_zero)'],
    ...fields,
  };
}
