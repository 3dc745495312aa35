import * as z from 'zod';
import { count, noteSchema, verdictSchema } from '../common.js';
import { usageSchema } from '../model/usage.js';

const intervalSchema = z.tuple([z.number(), z.number()]).describe('A 95% interval');
export type Interval = z.infer<typeof intervalSchema>;

export const varsSchema = z.record(z.string(), z.string()).describe('The values of the matrix');

const tallySchema = z.object({
  trials: count.describe('Those with a verdict on the subject: all but the errors'),
  passed: count,
  errors: count,
  verdicts: z.record(verdictSchema, count),
  pass_rate: z.number().nullable(),
  interval: intervalSchema.nullable(),
  median_ms: count.nullable(),
  total_ms: count,
  usage: usageSchema.nullable(),
});
export type Tally = z.infer<typeof tallySchema>;

const byK = z.record(z.string(), z.number());

const taskTallySchema = tallySchema.extend({ fixture: z.string(), vars: varsSchema, flaky: z.boolean() });
export type TaskTally = z.infer<typeof taskTallySchema>;

export const summarySchema = tallySchema.extend({
  pass_at_k: byK.describe('The chance that one of k tries passes'),
  pass_hat_k: byK.describe('The chance that all of k tries pass'),
  flaky: z.array(z.string()).describe('The fixtures that both passed and did not'),
  fixtures: z.array(taskTallySchema).describe('One for each fixture and value of the matrix'),
  variants: z.array(tallySchema.extend({ vars: varsSchema })).describe('One for each value of the matrix'),
  caveats: z.array(noteSchema).describe('What to know before quoting these figures'),
});
export type Summary = z.infer<typeof summarySchema>;

const gateSchema = z.object({
  verdict: verdictSchema.extract(['passed', 'failed', 'incomplete', 'error']).describe('Only `passed` exits 0'),
  reason: noteSchema,
});
export type Gate = z.infer<typeof gateSchema>;

const decisionSchema = z.object({
  outcome: z.enum(['better', 'worse', 'inconclusive']).describe('B against A'),
  test: z.enum(['paired-fixtures', 'exact-trials', 'exact-replay']).describe('Only the first speaks of other tasks'),
  p_value: z.number(),
  trials_p_value: z.number().describe('What the trials say of these fixtures only, whichever test decided'),
  difference: z.number().describe("B's pass rate less A's"),
  interval: intervalSchema,
});
export type Decision = z.infer<typeof decisionSchema>;

const scoreSchema = z.object({ passed: count, trials: count });

const taskChangeSchema = z.object({
  fixture: z.string(),
  vars: varsSchema,
  a: scoreSchema,
  b: scoreSchema,
  difference: z.number(),
});
export type TaskChange = z.infer<typeof taskChangeSchema>;

const shiftSchema = z
  .object({ a: z.number(), b: z.number(), change: z.number().nullable().describe('b / a - 1') })
  .describe('The mean for a trial, with each fixture counted equally');
export type Shift = z.infer<typeof shiftSchema>;

const flipTestSchema = taskChangeSchema.omit({ difference: true }).extend({
  p_value: z.number().describe('One-sided, in the direction of the flip'),
  outcome: z.enum(['better', 'worse', 'not_confirmed', 'unsettled']).describe('The last: missing trials could tip it'),
});
export type FlipTest = z.infer<typeof flipTestSchema>;

const confirmedSchema = z.object({
  first_outcome: decisionSchema.shape.outcome.describe('Before the fresh trials'),
  repeat: count.describe('The fresh trials of each build on each fixture'),
  level: z.number().describe('The highest p_value that confirms a flip'),
  fixtures: z.array(flipTestSchema).describe('The scores are those of the fresh trials alone'),
});
export type Confirmation = z.infer<typeof confirmedSchema>;

const brokenSchema = z.object({
  fixture: z.string(),
  vars: varsSchema,
  evidence: z.enum(['errors', 'replay', 'trials', 'fresh_trials']),
});
export type Broken = z.infer<typeof brokenSchema>;

export const comparisonSchema = decisionSchema.extend({
  fixtures: z.array(taskChangeSchema).describe('Those that both builds were judged on'),
  flipped: z.array(taskChangeSchema).describe('Those that one build mostly passes and the other does not'),
  broken: z.array(brokenSchema).describe('Those that each make B worse, whatever the others show'),
  confirmation: confirmedSchema.optional(),
  errors: z.object({ a: count, b: count }),
  gate: gateSchema,
  time_ms: shiftSchema.nullable(),
  tokens: shiftSchema.nullable(),
  cost: shiftSchema.nullable(),
  caveats: z.array(noteSchema),
});
export type Comparison = z.infer<typeof comparisonSchema>;
