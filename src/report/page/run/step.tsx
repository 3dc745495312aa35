import { formatDuration } from '../../../core/text/units.js';
import { compact } from '../../../stats/wording.js';
import { firstLines } from '../../failed-tests.js';
import type { Call, ShownStep } from '../../read/transcript.js';
import { hrefOf } from '../address.js';
import { useTarget } from '../keys.js';
import { Fold, Notes, type View } from '../parts.js';
import { contains, LongText } from '../text.js';

const LONGEST_OPEN_PROMPT = 300;

export function hasFailedCall({ calls }: ShownStep): boolean {
  return calls.some(({ failed }) => failed);
}

export function textOf({ text, error, calls }: ShownStep): string {
  return [text, error, ...calls.flatMap(({ name, input, result }) => [name, input, result])].filter(Boolean).join('\n');
}

export function stepContains(step: ShownStep, query: string): boolean {
  return contains(textOf(step), query) || contains(step.reasoning, query);
}

function ToolCall({ call, query, runKey }: { call: Call; query: string; runKey: string }): View {
  const { name, input, result, failed, started } = call;
  return (
    <div class={`call${failed ? ' failed' : ''}`}>
      <header>
        <b>{name}</b>
        {failed && <span class="badge failed">failed</span>}
        {result === undefined && !started && <span class="tag">no result reached the model</span>}
        {started && <a href={hrefOf(runKey, 'transcript', started)}>Its conversation</a>}
      </header>
      {input !== '' && <LongText kind="input" text={input} query={query} />}
      {result && <LongText kind="result" text={result} query={query} />}
    </div>
  );
}

/** A system prompt is long, and the same in every run, so it starts as one line. */
function Message({ step: { source, text }, query }: { step: ShownStep; query: string }): View {
  const whole = <LongText kind="prose" text={text} query={query} />;
  if (source !== 'system' || text.length <= LONGEST_OPEN_PROMPT) return whole;
  return (
    <Fold title={<span class="first-line">{firstLines(text, 1)}</span>} open={query !== '' && contains(text, query)}>
      {whole}
    </Fold>
  );
}

function figuresOf({ tokens, cost, ms }: ShownStep): string {
  const used = tokens && `${compact(tokens.input)} in, ${compact(tokens.output)} out`;
  const parts = [used, cost !== undefined && `cost ${cost.toFixed(4)}`, ms !== undefined && formatDuration(ms)];
  return parts.filter(Boolean).join(' · ');
}

interface StepProps {
  step: ShownStep;
  runKey: string;
  /** The address names this step. */
  named?: boolean;
  query?: string;
}

export function StepCard({ step, runKey, named = false, query = '' }: StepProps): View {
  const { id, source, text, reasoning, error, calls } = step;
  const inReasoning = query !== '' && contains(reasoning, query);
  return (
    <div
      class={`step ${source}`}
      ref={useTarget<HTMLDivElement>(named)}
      tabIndex={-1}
      aria-current={named || undefined}
    >
      <header>
        <a href={hrefOf(runKey, 'transcript', id)}>Step {id}</a>
        <b>{source}</b>
        <small>{figuresOf(step)}</small>
      </header>
      {reasoning && (
        <Fold title="Reasoning" open={inReasoning}>
          <LongText kind="prose quiet" text={reasoning} query={query} />
        </Fold>
      )}
      {text !== '' && <Message step={step} query={query} />}
      <Notes tone="caveats" notes={error ? [{ message: error }] : []} />
      {calls.map((call, index) => (
        <ToolCall key={index} call={call} query={query} runKey={runKey} />
      ))}
    </div>
  );
}
