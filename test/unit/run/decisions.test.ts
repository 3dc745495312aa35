import { describe, expect, test } from 'vitest';
import { chooseDriver } from '../../../src/run/drivers/index.js';
import { launchFor } from '../../../src/run/plan/invocation.js';
import { cannotGoOn } from '../../../src/run/rounds/progress.js';
import { unmatchedPatterns } from '../../../src/verdict/assertions/output.js';
import { reachVerdict } from '../../../src/verdict/verdict.js';

const tests = (outcome, strength = 'per-test') => ({
  outcome,
  strength,
  reasons: outcome === 'passed' ? [] : [{ code: `tests_${outcome}`, message: '' }],
});
const ended = (stop, exit_code = null) => ({ round: 1, stop, exit_code });

describe('the verdict', () => {
  const good = { tampered: [], hasTests: true, verification: tests('passed'), last: ended('exited', 0) };
  const untested = { hasTests: false, verification: null };

  test.each([
    [{}, 'passed', []],
    [{ last: ended('exited', 2) }, 'failed', ['unexpected_exit']],
    [{ last: ended('exited', 2), expect: { exit: 2 } }, 'passed', []],
    [{ last: ended('timeout') }, 'incomplete', ['timeout']],
    [{ last: ended('timeout'), expect: { stop: 'timeout' } }, 'passed', []],
    [{ expect: { stop: 'budget' } }, 'failed', ['unexpected_stop']],
    [{ last: ended('lost') }, 'error', ['lost']],
    [{ verification: tests('error') }, 'error', ['tests_error']],
    [{ verification: null }, 'error', ['no_test_result']],
    [{ verification: null, last: ended('cancelled'), signal: 'SIGINT' }, 'incomplete', ['cancelled']],
    [untested, 'unverified', ['unverified']],
    [{ ...untested, expect: { exit: 0 } }, 'passed', []],
    [
      { tampered: ['t'], failure: { code: 'x', message: '' }, gaveUp: 'stalled', verification: tests('failed') },
      'tampered',
      ['tampered', 'x', 'stalled', 'tests_failed'],
    ],
  ])('of %j is %s', async (facts, verdict, codes) => {
    const decided = await reachVerdict({ ...good, ...facts });
    expect([decided.verdict, decided.reasons.map(({ code }) => code)]).toEqual([verdict, codes]);
  });

  test('lists what held too, and an assertion that could not be tried as an error', async () => {
    const files = { canary: 'private text', output: () => [Buffer.from('done')], events: () => [] };
    const expected = { exit: 0, stdout: ['done'], stderr: ['oops'] };
    const { verdict, assertions } = await reachVerdict({ ...good, expect: expected, files });
    expect([verdict, assertions.map(({ name, outcome }) => `${name} ${outcome}`)]).toEqual([
      'error',
      ['tests passed', 'exit passed', 'stdout passed', 'stderr failed', 'canary error'],
    ]);
  });
});

describe('what follows a round', () => {
  async function nextStep(rounds, standing, resumedAfterRound = 0) {
    if (cannotGoOn(standing, resumedAfterRound)) return 'done';
    const next = await chooseDriver({ prompt: 'task', rounds }).next({ ...standing, resumedAfterRound });
    return 'prompt' in next ? 'go_on' : (next.gaveUp ?? 'done');
  }
  const after = (passes, outcome = 'failed', stop = 'exited') => ({
    rounds: passes.map((passed, index) => ({ round: index + 1, stop, tests: { passed }, files_changed: 1 })),
    baseline: { passed: 1 },
    verification: tests(outcome),
    tampered: [],
  });

  test.each([
    [{ max: 5 }, after([2], 'failed', 'oom'), 'go_on'],
    [{ max: 5 }, after([2], 'failed', 'budget'), 'done'],
    [{ max: 5 }, after([9], 'passed'), 'done'],
    [{ max: 5 }, { ...after([2]), tampered: ['t'] }, 'done'],
    [{ max: 1 }, after([2]), 'done'],
    [{ max: 2 }, after([2, 3]), 'rounds_used_up'],
    [{ max: 9, stall_after: 2 }, after([1, 1]), 'stalled'],
    [{ max: 9, stall_after: 2 }, after([5, 2, 5]), 'stalled'],
    [{ max: 9, stall_after: 2 }, after([5, 5, 6, 6]), 'go_on'],
    [{ max: 2, prompts: ['a', 'b'] }, after([9], 'passed'), 'go_on'],
  ])('%j, case %#', async (rounds, standing, step) => expect(await nextStep(rounds, standing)).toBe(step));

  test('a resumed run gets a new chance', async () => {
    expect(await nextStep({ max: 9, stall_after: 2 }, after([1, 1, 1]), 2)).toBe('go_on');
  });
});

describe('starting the subject', () => {
  const image = { entrypoint: ['agent', 'run'], cmd: ['--help'] };
  const launch = (invocation, prompt, round = 1) =>
    launchFor({ invocation: { env: {}, vars: {}, home_files: {}, ...invocation } }, { round, prompt, image });

  test('fills placeholders once, and leaves other braces alone', () => {
    const command = ['{prompt}', '{model} {"a":1} {other} {constructor}'];
    const { argv, env } = launch({ command, env: { R: '{round}' }, vars: { model: '{prompt}' } }, '{model} $& $(x)');
    expect(argv).toEqual(['{model} $& $(x)', '{prompt} {"a":1} {other} {constructor}']);
    expect(env).toEqual({ R: '1' });
  });

  test('gives the entrypoint the prompt when there is no command', () => {
    expect(launch({}, 'do it').argv).toEqual(['agent', 'run', 'do it']);
  });

  test('uses the continuing command from round two', () => {
    const both = { command: ['first'], continue_command: ['again'] };
    expect([1, 2].map((round) => launch(both, '', round).argv[0])).toEqual(['first', 'again']);
  });

  test('a single round gets its prompt untouched, and a later one the count', async () => {
    const next = (max, progress) => chooseDriver({ prompt: 'task {round}', rounds: { max } }).next(progress);
    expect(await next(1, { rounds: [] })).toEqual({ prompt: 'task {round}' });
    const visible = { passed: 148, total: 200, failing: ['t9'] };
    const { prompt: later } = await next(3, {
      rounds: [{ round: 1 }],
      verification: null,
      visible,
      resumedAfterRound: 0,
    });
    expect(later).toMatch(
      /round 2 of at most 3.*task \{round\}.*148 of 200 pass.*t9.*Do not edit or remove the tests/s,
    );
  });
});

test('a pattern is found in output of any size, across the edge of a window', () => {
  const output = [Buffer.alloc(8 * 2 ** 20 - 4, '.'), Buffer.from('\nneed'), Buffer.from('le\n')];
  expect(unmatchedPatterns('stdout', ['^needle$', 'absent'], output).map(({ message }) => message)).toEqual([
    'stdout does not match /absent/',
  ]);
});
