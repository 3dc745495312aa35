import * as z from 'zod';

const outcomeSchema = z.enum(['passed', 'failed', 'error']);
export type AssertionOutcome = z.infer<typeof outcomeSchema>;

export const assertionsSchema = z
  .array(z.object({ name: z.string(), outcome: outcomeSchema, reason: z.string().optional() }))
  .describe('How each thing came out that had to hold, such as the tests or a part of [expect]');
export type RecordedAssertions = z.infer<typeof assertionsSchema>;
