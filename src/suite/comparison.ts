import type { Note } from '../record/common.js';
import type { SuiteResult } from '../record/suite/suite.js';
import type { Comparison, Gate } from '../record/suite/summary.js';
import type { TrialResult } from '../record/suite/trial.js';
import { compareSides } from '../stats/compare.js';

type Compared = Pick<SuiteResult, 'id' | 'dir' | 'build' | 'provenance' | 'summary'>;

interface Sides {
  a: Compared;
  b: Compared;
  runs: (TrialResult & { side: 'a' | 'b' })[];
  /** The fresh trials that followed up flips, which are in no rate. */
  confirmation_runs?: Sides['runs'];
}

/** There are no figures if the trials were stopped early, or if errors left nothing to compare. */
export type CompareResult = Sides &
  ((Comparison & { stopped?: undefined }) | { outcome: 'inconclusive'; stopped: Note; gate: Gate });

const ONLY_ERRORS: Note = {
  code: 'nothing_to_compare',
  message: 'errors left no fixture with a verdict for both builds',
  hint: '`dogfood show last` says what broke.',
};

/** Only finished suites are tested. Stopping when the figures look good would raise the 5% chance of a false alarm. */
export function compareResult(a: SuiteResult, b: SuiteResult): CompareResult {
  const brief = ({ id, dir, build, provenance, summary }: SuiteResult): Compared => ({
    id,
    dir,
    build,
    provenance,
    summary,
  });
  const both = (of: (suite: SuiteResult) => TrialResult[] | undefined): Sides['runs'] =>
    (['a', 'b'] as const).flatMap((side) => of({ a, b }[side])?.map((run) => ({ side, ...run })) ?? []);
  const sides = {
    a: brief(a),
    b: brief(b),
    runs: both(({ runs }) => runs),
    ...(a.confirmation && b.confirmation && { confirmation_runs: both(({ confirmation }) => confirmation?.runs) }),
  };
  const comparison = a.finished_at && b.finished_at ? compareSides(a, b) : undefined;
  if (comparison) return { ...comparison, ...sides };
  const stopped = a.stopped ?? b.stopped ?? ONLY_ERRORS;
  return { outcome: 'inconclusive', stopped, gate: { verdict: 'error', reason: stopped }, ...sides };
}

/** The result of an experiment with two sides. */
export function comparePair([a, b]: readonly SuiteResult[]): CompareResult {
  return compareResult(a as SuiteResult, b as SuiteResult);
}
