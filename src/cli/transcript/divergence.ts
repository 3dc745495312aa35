import { diffArrays } from 'diff';
import type { RunTranscript, TranscriptResult } from '../../commands/kept/transcript.js';
import { saysTheSame } from '../../core/text/volatile.js';
import { describePart } from '../../gateway/replay/compare.js';
import type { Step } from '../../record/model/trajectory.js';
import { argumentsText } from '../../record/model/trajectory.js';
import { type Divergence, partsOf, type StepPart } from '../../transcript/divergence.js';
import type { DifferingRequest } from '../../transcript/requests.js';
import { type Line, paint, type Span } from '../terminal.js';
import { fold, linesOf } from './fold.js';
import { stepLines, type ViewOptions } from './step.js';

const PART_NAMES = { message: 'text', tool_calls: 'tool calls', results: 'tool results' };
const CONTEXT = 3;
/** A changed line is cut late, since the difference may be anywhere in it. */
const CHANGED = { head: 15, tail: 5, width: 4000 };
/** Past this many changed lines, finding the smallest diff takes too long. */
const MOST_EDITS = 2000;

function comparedLines(step: Step, part: StepPart): string[] {
  if (part !== 'tool_calls') return linesOf(partsOf(step)[part]);
  return (step.tool_calls ?? []).flatMap((call) => linesOf(`${call.function_name}  ${argumentsText(call)}`));
}

function diffLines(a: string[], b: string[], { full }: ViewOptions): Span[] {
  const parts = diffArrays(a, b, { comparator: saysTheSame, maxEditLength: MOST_EDITS }) ?? [
    { value: a, removed: true, added: false },
    { value: b, removed: false, added: true },
  ];
  return parts.flatMap(({ value, added, removed }, index) => {
    const mark = added ? '+' : removed ? '-' : ' ';
    const text = value.map((line) => `${mark} ${line}`).join('\n');
    const unchanged = { head: index === 0 ? 0 : CONTEXT, tail: index === parts.length - 1 ? 0 : CONTEXT };
    if (mark === ' ') return fold(text, full ? undefined : unchanged, 'dim');
    return fold(text, full ? undefined : CHANGED, added ? 'green' : 'red');
  });
}

function legend(a: string, b: string): Line {
  return [paint('red', `- only in ${a}`), '   ', paint('green', `+ only in ${b}`)];
}

function sideLines(name: string, { id }: RunTranscript, step: Step | undefined, options: ViewOptions): Line[] {
  if (!step) return ['', paint('yellow', `${name} (${id}) has no more steps.`)];
  return ['', paint('cyan', `${name} (${id}):`), ...stepLines(step, `${step.step_id}`, options)];
}

export function divergenceLines(
  a: RunTranscript,
  b: RunTranscript,
  found: Divergence | null,
  options: ViewOptions,
): Line[] {
  if (!found)
    return [
      `${a.id} and ${b.id} do not part: their main conversations differ only in times, ids and retries, if at all.`,
    ];
  const [left, right] = [a.trajectory.steps[(found.a ?? 0) - 1], b.trajectory.steps[(found.b ?? 0) - 1]];
  const where =
    found.a === found.b || !left || !right ? `step ${found.a ?? found.b}` : `step ${found.a} of A and ${found.b} of B`;
  const title = `A (${a.id}) and B (${b.id}) part at ${where}`;
  const sides = [...sideLines('A', a, left, options), ...sideLines('B', b, right, options)];
  if (!left || !right || found.part === 'step') return [paint('bold', `${title}.`), ...sides];
  return [
    paint('bold', `${title}, in the ${left.source}'s ${PART_NAMES[found.part]}.`),
    '',
    legend('A', 'B'),
    ...diffLines(comparedLines(left, found.part), comparedLines(right, found.part), options),
    ...sides,
  ];
}

function requestDiff({ a, b }: DifferingRequest, options: ViewOptions): Line[] {
  return diffLines(linesOf(a), linesOf(b), options);
}

/** For a replay that diverged: where, and how. */
export function replayLines({ trajectory, request }: TranscriptResult, options: ViewOptions): Line[] {
  const difference = trajectory.extra?.replay?.difference;
  if (!difference) return [];
  const diff = request ? ['', legend('the recording', 'this run'), ...requestDiff(request, options)] : [];
  return ['', paint('bold', `The replay diverged: ${difference.message}.`), ...diff];
}

/** Two runs: the request that differs, if one does, and the step at which they part. */
export function comparisonLines(a: TranscriptResult, b: RunTranscript, options: ViewOptions): Line[] {
  const { request, divergence = null } = a;
  const steps = divergenceLines(a, b, divergence, options);
  if (!request) return steps;
  const { turns } = request;
  const where = turns.a === turns.b ? `turn ${turns.a}` : `turn ${turns.a} of A and ${turns.b} of B`;
  const title = `The requests of A (${a.id}) and B (${b.id}) differ at ${where}, in ${describePart(request)}.`;
  // Steps show no tools and no parameters. Of any other part, they would only say the same again.
  const addsSteps = divergence && (request.part === 'tools' || request.part === 'parameters');
  return [
    paint('bold', title),
    '',
    legend('A', 'B'),
    ...requestDiff(request, options),
    ...(addsSteps ? ['', ...steps] : []),
  ];
}
