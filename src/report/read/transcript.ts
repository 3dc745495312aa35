import { sha256 } from '../../core/digest.js';
import { FILES, type RunFolder } from '../../evidence/store/folder.js';
import { argumentsText, resultOf, type Step, type StepCall } from '../../record/model/trajectory.js';
import { stepKey } from '../../transcript/divergence.js';
import { readTrajectory } from '../../transcript/read.js';
import { refuseIfHuge } from './folder.js';
import { fairShare, withoutColours, withoutMiddle } from './room.js';

/** Rather than cut texts shorter than this, steps are left out. */
const SHORTEST_TEXT = 120;
/** About what a step takes when its texts are that short. */
const STEP_SIZE = 600;
const MOST_CALLS = 100;

export interface Call {
  name: string;
  input: string;
  /** Absent if the model was never given one. */
  result?: string | undefined;
  failed?: boolean | undefined;
  /** The first step of the conversation that it started. */
  started?: string | undefined;
}

export interface ShownStep {
  /** `7` in the main conversation, and `2.7` in the second. */
  id: string;
  number: number;
  source: Step['source'] | 'compaction';
  round: number | undefined;
  text: string;
  reasoning: string | undefined;
  calls: Call[];
  /** Why the request got no complete reply. */
  error: string | undefined;
  tokens: { input: number; output: number } | undefined;
  cost: number | undefined;
  ms: number | undefined;
  /** Equal for steps that count as the same in two runs. Absent for a step that does not count. */
  digest: string | undefined;
}

export interface Conversation {
  name: string;
  notes: string | undefined;
  steps: ShownStep[];
  total: number;
}

function errorOf({ extra }: Step): string | undefined {
  if (!extra?.error) return undefined;
  const { status, outcome, message } = extra.error;
  return `The request failed (${status !== null && status >= 400 ? `HTTP ${status}` : outcome}): ${message}`;
}

function stepOf(step: Step, prefix: string, firstSteps: ReadonlyMap<string | undefined, string>): ShownStep {
  const { step_id, source, message, tool_calls = [], observation, metrics, extra } = step;
  const callOf = (call: StepCall): Call => {
    const result = resultOf(step, call);
    const started = result?.subagent_trajectory_ref?.map(({ trajectory_id }) => firstSteps.get(trajectory_id))[0];
    const name = withoutMiddle(call.function_name, SHORTEST_TEXT);
    return { name, input: argumentsText(call), result: result?.content, failed: result?.extra?.failed, started };
  };
  const loose = observation?.results.flatMap(({ source_call_id, content }) => (source_call_id ? [] : (content ?? [])));
  const key = stepKey(step);
  return {
    id: prefix + step_id,
    number: step_id,
    source: extra?.context_management ? 'compaction' : source,
    round: extra?.round,
    text: [message, ...(loose ?? [])].filter(Boolean).join('\n\n'),
    reasoning: step.reasoning_content,
    calls: tool_calls.slice(0, MOST_CALLS).map(callOf),
    error: errorOf(step),
    tokens: metrics?.prompt_tokens
      ? { input: metrics.prompt_tokens, output: metrics.completion_tokens ?? 0 }
      : undefined,
    cost: metrics?.cost_usd,
    ms: extra?.latency_ms,
    digest: key && sha256(key).slice(0, 12),
  };
}

function textsOf({ text, reasoning, error, calls }: ShownStep): (string | undefined)[] {
  return [text, reasoning, error, ...calls.flatMap(({ input, result }) => [input, result])];
}

function shortened(step: ShownStep, most: number): ShownStep {
  const cut = (text: string): string => withoutMiddle(withoutColours(text), most);
  return {
    ...step,
    text: cut(step.text),
    reasoning: step.reasoning && cut(step.reasoning),
    error: step.error && cut(step.error),
    calls: step.calls.map((call) => ({ ...call, input: cut(call.input), result: call.result && cut(call.result) })),
  };
}

/** How a conversation began and how it ended say the most. */
function bothEnds<T>(steps: T[], most: number): T[] {
  const half = Math.max(1, Math.floor(most / 2));
  return steps.length <= Math.max(most, 2) ? steps : [...steps.slice(0, half), ...steps.slice(-half)];
}

function trajectoryIn(folder: RunFolder): ReturnType<typeof readTrajectory> {
  refuseIfHuge(folder, folder.has(FILES.trajectory) ? FILES.trajectory : FILES.recording);
  return readTrajectory(folder);
}

/** The main conversation, and then the others. The longest texts lose their middles first. */
export function readConversations(folder: RunFolder, room: number): Conversation[] {
  const main = trajectoryIn(folder);
  const all = main ? [main, ...(main.subagent_trajectories ?? [])] : [];
  const prefixOf = (index: number): string => (index === 0 ? '' : `${index + 1}.`);
  const firstSteps = new Map(all.map(({ trajectory_id }, index) => [trajectory_id, `${prefixOf(index)}1`]));
  const mostSteps = fairShare(
    all.map(({ steps }) => steps.length),
    room / STEP_SIZE,
  );
  const conversations = all.map(({ steps, notes }, index) => ({
    name: index === 0 ? 'Main conversation' : `Conversation ${index + 1}`,
    notes: notes && withoutMiddle(notes, 1000),
    steps: bothEnds(steps, mostSteps).map((step) => stepOf(step, prefixOf(index), firstSteps)),
    total: steps.length,
  }));
  const sizes = conversations.flatMap(({ steps }) => steps.flatMap(textsOf)).map((text) => text?.length ?? 0);
  const most = Math.max(SHORTEST_TEXT, fairShare(sizes, room));
  return conversations.map((one) => ({ ...one, steps: one.steps.map((step) => shortened(step, most)) }));
}

/** The tool call that the main conversation ends on, if it never got its result. */
export function unansweredCall(folder: RunFolder): { step: number; text: string } | undefined {
  const last = trajectoryIn(folder)?.steps.at(-1);
  const call = last?.tool_calls?.find((one) => !resultOf(last, one));
  return last && call && { step: last.step_id, text: `${call.function_name}: ${argumentsText(call)}` };
}
