import type { ComponentChildren } from 'preact';
import { plural } from '../../../core/text/format.js';
import { withoutVolatile } from '../../../core/text/volatile.js';
import type { PageRow, PageRun, PageTrial } from '../../html/data.js';
import type { ShownStep } from '../../read/transcript.js';
import { goTo, hrefOf } from '../address.js';
import { didNotPass, report, runOf, trialsNamed } from '../data.js';
import { Badge, Fold, Notes, placeOf, type View } from '../parts.js';
import { LongText } from '../text.js';
import { Diffs } from './changes.js';
import { RunFacts } from './run.js';
import { StepCard, textOf } from './step.js';
import { TestBar, TestFailure } from './summary.js';

type Pair = [PageTrial, PageTrial];

const MOST_FAILURES = 3;

/** A trial from each build. Where the builds differ, it is a pass of the better one and a fault of the worse. */
export function tellingPair({ trials, change }: PageRow): Pair | undefined {
  const worse = Math.sign(change?.difference ?? 0) === 1 ? 0 : 1;
  const [a, b] = trials.map((keys, side) => {
    const judged = trialsNamed(...keys).filter(({ verdict }) => verdict !== 'error');
    return judged.find((trial) => didNotPass(trial) === (side === worse)) ?? judged[0];
  });
  return a && b && [a, b];
}

/** Each trial gets a column. On a narrow screen they lie one above the other, so each says whose it is. */
function Both({ pair, children }: { pair: Pair; children(run: PageRun, trial: PageTrial): ComponentChildren }): View {
  return (
    <div class="both">
      {pair.map((trial, index) => {
        const run = runOf(trial);
        return (
          <div key={index} class="stack" data-label={placeOf(trial)}>
            {typeof run === 'string' ? <p class="quiet">{run}</p> : children(run, trial)}
          </div>
        );
      })}
    </div>
  );
}

function Chooser({ trial, pair }: { trial: PageTrial; pair: Pair }): View {
  const choose = (key: string): void => {
    const [a, b] = pair.map((one) => (one === trial ? key : one.key));
    goTo(a, 'vs', b);
  };
  const others = report.trials.filter((one) => one === trial || (one.task === trial.task && !pair.includes(one)));
  return (
    <select aria-label="Trial" value={trial.key} onChange={({ currentTarget }) => choose(currentTarget.value)}>
      {others.map((one) => (
        <option key={one.key} value={one.key}>
          {placeOf(one)}: {one.verdict}
        </option>
      ))}
    </select>
  );
}

function Outcome({ run, trial, pair }: { run: PageRun; trial: PageTrial; pair: Pair }): View {
  const listed = run.failed.items.slice(0, MOST_FAILURES);
  const unlisted = run.failed.total - listed.length;
  return (
    <div class="card">
      <header>
        <Badge verdict={trial.verdict} />
        <Chooser trial={trial} pair={pair} />
        <a href={hrefOf(trial.key)}>Open the run</a>
      </header>
      <RunFacts trial={trial} />
      <TestBar counts={run.record.tests} notRun={run.notRun} />
      <Notes tone="reasons" notes={run.record.reasons.filter(({ code }) => code !== 'tests_failed')} />
      <ul class="rows">
        {listed.map((test) => (
          <TestFailure key={test.id} test={test} open={false} />
        ))}
      </ul>
      {unlisted > 0 && (
        <a class="left-out" href={hrefOf(trial.key)}>
          {unlisted} more did not pass
        </a>
      )}
    </div>
  );
}

/** The main conversation, less the requests that failed, which say nothing of the subject. */
function stepsOf(trial: PageTrial): { steps: ShownStep[]; whole: boolean } {
  const run = runOf(trial);
  const [{ steps, total } = { steps: [], total: 0 }] = typeof run === 'string' ? [] : run.conversations;
  return { steps: steps.filter(({ digest }) => digest), whole: steps.length === total };
}

/** The difference may be one line in a long prompt, which the step itself shows folded. */
function OnlyHere({ step, other }: { step: ShownStep | undefined; other: ShownStep | undefined }): View {
  if (!step) return <p class="quiet">This run had ended.</p>;
  const shared = new Set(other && textOf(other).split('\n').map(withoutVolatile));
  const own = textOf(step)
    .split('\n')
    .filter((line) => !shared.has(withoutVolatile(line)));
  if (!other || own.length === 0) return null;
  return (
    <div>
      <small>Lines that only this run has in that step</small>
      <LongText kind="message only-here" text={own.join('\n')} />
    </div>
  );
}

function Transcripts({ pair }: { pair: Pair }): View {
  const [left, right] = [stepsOf(pair[0]), stepsOf(pair[1])];
  const [a, b] = [left.steps, right.steps];
  if (a.length === 0 || b.length === 0) return null;
  const longer = a.length > b.length ? a : b;
  const parting = longer.findIndex((_, index) => a[index]?.digest !== b[index]?.digest);
  const same = parting < 0 ? longer : longer.slice(0, parting);
  const step = [...new Set([a, b].flatMap((steps) => steps[parting]?.id ?? []))].join(' and ');
  return (
    <>
      {same.length > 0 && (
        <Fold title={`${plural(same.length, 'step')} that both took`}>
          <div class="steps">
            {a.slice(0, same.length).map((one) => (
              <StepCard key={one.id} step={one} runKey={pair[0].key} />
            ))}
          </div>
        </Fold>
      )}
      <h2 class="divider parting">
        {step ? `They part at step ${step}` : 'They do not part'}
        {!(left.whole && right.whole) && ', of the steps that fit in this report'}
      </h2>
      {parting >= 0 && (
        <Both pair={pair}>
          {(_, trial) => {
            const [own, other] = trial === pair[0] ? [a, b] : [b, a];
            return <OnlyHere step={own[parting]} other={other[parting]} />;
          }}
        </Both>
      )}
      {longer.slice(same.length).map((_, offset) => (
        <Both key={offset} pair={pair}>
          {(_, trial) => {
            const own = (trial === pair[0] ? a : b)[same.length + offset];
            return own && <StepCard step={own} runKey={trial.key} />;
          }}
        </Both>
      ))}
    </>
  );
}

export function SideBySide({ pair }: { pair: Pair }): View {
  return (
    <section class="stack side-by-side">
      <h2 class="title">{pair[0].task}, side by side</h2>
      <Both pair={pair}>{(run, trial) => <Outcome run={run} trial={trial} pair={pair} />}</Both>
      <Transcripts pair={pair} />
      <h2 class="divider">Changes</h2>
      <Both pair={pair}>{(run, { id }) => <Diffs changed={run.changed} command={`dogfood diff ${id}`} />}</Both>
    </section>
  );
}
