import * as z from 'zod';
import { count } from './common.js';

/** One request to the model. A null figure is one that the upstream did not report. */
export const turnSchema = z.object({
  turn: count,
  round: count,
  status: z.number().int().nullable(),
  latency_ms: count,
  model_requested: z.string().nullable(),
  model_served: z.string().nullable(),
  input_tokens: count.nullable(),
  cached_tokens: count.nullable(),
  output_tokens: count.nullable(),
  tool_calls: z.array(z.string()),
  rollover: z.boolean().describe('The context shrank since the turn before'),
});
export type Turn = z.infer<typeof turnSchema>;

export const usageSchema = z.object({
  requests: count,
  tool_calls: count,
  input_tokens: count.describe('Includes cached_tokens'),
  cached_tokens: count,
  output_tokens: count,
  cost: z.number().nullable().describe('Null without prices'),
  lower_bound: z.boolean().describe('Some turn reported no usage, so the true totals are higher'),
  scripted: z.boolean().describe('The figures come from a script, not from a model'),
});
export type Usage = z.infer<typeof usageSchema>;

/** A host that the subject asked the proxy for. */
export const hostUseSchema = z.object({ host: z.string(), allowed: z.boolean(), requests: count });
export type HostUse = z.infer<typeof hostUseSchema>;

export const budgetSchema = z.object({
  max_requests: count.optional(),
  max_tokens: count.optional(),
  max_cost: z.number().optional(),
  max_repeats: count.optional(),
});
export type Budget = z.infer<typeof budgetSchema>;

/** The events that the gateway adds to a run's log. */
export const gatewayEventSchemas = [
  z.object({ type: z.literal('model.turn'), ...turnSchema.shape }),
  z.object({ type: z.literal('host.requested'), host: z.string(), allowed: z.boolean() }),
] as const;
export type GatewayEvent = z.infer<(typeof gatewayEventSchemas)[number]>;
