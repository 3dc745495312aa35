import { basename } from 'node:path';
import { plural, shortDigest } from '../core/text/format.js';
import { MIB } from '../core/text/units.js';
import { roundCost } from '../gateway/model/totals.js';
import type { Recorded } from '../gateway/recording/reader.js';
import {
  ATIF_VERSION,
  type Conversation,
  type Step,
  type StepMetrics,
  type Trajectory,
} from '../record/model/trajectory.js';
import type { RunRecord } from '../record/run/run.js';
import { findConversations, type Thread } from './conversations.js';
import { StepWriter } from './steps.js';
import { type LinkedTurn, TurnLinker } from './turns.js';

/** A small recording can stand for many conversations that each repeat one large prompt. */
const LARGEST = 256 * MIB;

export interface RunFacts extends Pick<RunRecord, 'id' | 'prompt' | 'command' | 'usage' | 'replay'> {
  provenance: Pick<RunRecord['provenance'], 'source_commit' | 'image_id' | 'ready_image'>;
}

function agentOf({ command, provenance }: RunFacts, steps: Step[]): Conversation['agent'] {
  return {
    name: basename(command[0] ?? '') || 'subject',
    version: provenance.ready_image ? shortDigest(provenance.image_id) : provenance.source_commit,
    model_name: steps.find(({ model_name }) => model_name)?.model_name,
  };
}

function totalsOf(steps: Step[]): Conversation['final_metrics'] {
  const sum = (figure: keyof StepMetrics): number | undefined => {
    const known = steps.flatMap(({ metrics }) => metrics?.[figure] ?? []);
    return known.length > 0 ? roundCost(known.reduce((total, one) => total + one)) : undefined;
  };
  return {
    total_prompt_tokens: sum('prompt_tokens'),
    total_completion_tokens: sum('completion_tokens'),
    total_cached_tokens: sum('cached_tokens'),
    total_cost_usd: sum('cost_usd'),
  };
}

function referTo(trajectory_id: string, step: Step, source_call_id: string): void {
  step.observation ??= { results: [] };
  const { results } = step.observation;
  const result = results.find((one) => one.source_call_id === source_call_id) ?? { source_call_id };
  if (!results.includes(result)) results.push(result);
  result.subagent_trajectory_ref = [...(result.subagent_trajectory_ref ?? []), { trajectory_id }];
}

/** Some providers reuse their ids, and Gemini's calls are known only by their name and order. */
function makeCallIdsUnique(steps: Step[]): void {
  const used = new Set<string>();
  for (const { step_id, tool_calls = [], observation } of steps) {
    for (const call of tool_calls) {
      const id = call.tool_call_id;
      if (used.has(id)) call.tool_call_id = `${id}_step_${step_id}`;
      used.add(id);
      const result = observation?.results.find(({ source_call_id }) => source_call_id === id);
      if (result) result.source_call_id = call.tool_call_id;
    }
  }
}

function writeConversations(run: RunFacts, threads: Thread[]): (Conversation & { trajectory_id: string })[] {
  const replies = new Map<LinkedTurn, Step>();
  const idOf = (index: number): string => `conversation-${index + 1}`;
  const conversations = threads.map(({ turns }, index) => {
    const writer = new StepWriter();
    for (const turn of turns) replies.set(turn, writer.add(turn));
    const { steps } = writer;
    return {
      schema_version: ATIF_VERSION,
      trajectory_id: idOf(index),
      agent: agentOf(run, steps),
      steps,
      final_metrics: totalsOf(steps),
    };
  });
  for (const [index, { startedBy }] of threads.entries()) {
    const step = startedBy && replies.get(startedBy.turn);
    if (step) referTo(idOf(index), step, startedBy.callId);
  }
  for (const { steps } of conversations) makeCallIdsUnique(steps);
  return conversations;
}

/** ATIF has no trajectory without steps. */
function withoutTurns(run: RunFacts): Trajectory {
  return {
    schema_version: ATIF_VERSION,
    session_id: run.id,
    agent: agentOf(run, []),
    notes: "The gateway saw no request for a message in a protocol that it reads. The one step is the run's prompt.",
    steps: [{ step_id: 1, source: 'user', message: run.prompt }],
  };
}

/** Turns a run's recording into its transcript. The totals at the top are those of all its conversations. */
export function buildTrajectory(run: RunFacts, recording: Iterable<Recorded>): Trajectory {
  const linker = new TurnLinker();
  let unrecorded = run.usage?.requests ?? 0;
  for (const line of recording) {
    if (line.type === 'resumed') linker.resumed();
    if (line.type === 'reply') linker.reply(line);
    if (line.type !== 'request') continue;
    if (linker.size > LARGEST) break;
    linker.request(line);
    unrecorded -= 1;
  }
  const notes =
    unrecorded > 0
      ? `This transcript lacks ${plural(unrecorded, 'request')}: recording was off, or the size limit was reached.`
      : undefined;
  const threads = findConversations(linker.turns);
  const [main, ...others] = writeConversations(run, threads);
  const extra = run.replay && { replay: run.replay };
  if (!main) return { ...withoutTurns(run), extra, ...(notes && { notes }) };
  const tool_definitions = threads[0]?.turns[0].tools.map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  return {
    ...main,
    session_id: run.id,
    agent: { ...main.agent, tool_definitions },
    notes,
    extra,
    final_metrics: totalsOf([main, ...others].flatMap(({ steps }) => steps)),
    subagent_trajectories: others.length > 0 ? others : undefined,
  };
}
