import * as z from 'zod';
import { ON_DIVERGENCE } from '../../options/values.js';
import { count } from '../common.js';

export const onDivergenceSchema = z.enum(ON_DIVERGENCE);
export type OnDivergence = z.infer<typeof onDivergenceSchema>;

const requestPartSchema = z.enum(['system_prompt', 'tools', 'parameters', 'tool_result', 'history']);
export type RequestPart = z.infer<typeof requestPartSchema>;

const differenceSchema = z.object({
  part: z.enum([...requestPartSchema.options, 'more_requests', 'fewer_requests']),
  recorded_turn: count.nullable().describe('The request of the recording that it was compared with'),
  message: z.string(),
});
export type Difference = z.infer<typeof differenceSchema>;

/** What a run's record says of its replay. */
export const replayRecordSchema = z.object({
  of: z.string().describe('The run that was replayed'),
  served: count.describe('The replies that came from its recording'),
  diverged_at: count.nullable().describe('The first turn that differed from the recording'),
  difference: differenceSchema.optional().describe('How it differed'),
  on_divergence: onDivergenceSchema,
});
export type ReplayRecord = z.infer<typeof replayRecordSchema>;

/** It names no path: a replay keeps its own copy of the recording. */
export const replayPlanSchema = replayRecordSchema.pick({ of: true, on_divergence: true }).extend({
  fixture_digest: z.string(),
  stopped_rounds: z.array(count).describe('The recorded rounds that a limit or a budget ended'),
});
export type ReplayPlan = z.infer<typeof replayPlanSchema>;
