import * as z from 'zod';
import { count, noteSchema, stopSchema } from '../common.js';
import { graderSchema, rewardsSchema } from './grader.js';

export const testCountsSchema = z.object({ passed: count, failed: count, skipped: count });
export type TestCounts = z.infer<typeof testCountsSchema>;

/** How a fixture's tests are run. */
export const testSettingsSchema = z.object({
  command: z.string(),
  protect: z.array(z.string()).optional(),
  timeout_ms: count,
  image: z.string().optional(),
  report: z.string().optional(),
  grader: graderSchema.optional(),
  optional: z.array(z.string()).optional(),
});
export type TestSettings = z.infer<typeof testSettingsSchema>;

const names = z.array(z.string());

/** What the tests say of the untouched fixture, and so which of them are required. */
export const baselineSchema = z.object({
  counts: testCountsSchema,
  passes: z.boolean().describe('The fixture passes untouched'),
  runner: z.string().nullable(),
  complete: z.boolean().describe('The fixture or its solution listed every test'),
  passed: names.describe('Required tests that pass untouched'),
  failed: names.describe('Required tests that do not'),
  unreached: names.default([]).describe('Those of them that never ran, which the fixture may yet skip'),
  reruns: names.optional().describe('Required tests that only repeat another, and so may be absent'),
  optional: names.describe('Tests that the fixture itself skips'),
  visible: names.optional().describe('With hidden tests: the required tests that the subject can see'),
  unlisted_files: names.describe('Test files whose tests are unknown; each needs a real pass'),
  idle_files: names.describe('Files that the runner loads and that need no pass'),
  oddities: names.describe('What the fixture itself does to the runner'),
  test_output: names.optional().describe('Files among the tests that running them changes'),
  obstacle: noteSchema.optional().describe('Why the test command could not start'),
});
export type Baseline = z.infer<typeof baselineSchema>;

const failureSchema = z.object({
  id: z.string().describe('A test, or a file that failed to load'),
  message: z.string().describe('The assertion, then the top of the trace'),
});
export type Failure = z.infer<typeof failureSchema>;

export const verificationSchema = z.object({
  outcome: z.enum(['passed', 'failed', 'error']),
  command: z.string(),
  runner: z.string().nullable(),
  strength: z
    .enum(['per-test', 'per-file', 'exit-code', 'reward'])
    .describe('What a pass rests on; all but the first are weaker'),
  stop: stopSchema,
  exit_code: z.number().int().nullable(),
  counts: testCountsSchema,
  fixed: names,
  still_failing: names,
  newly_broken: names,
  failures: z.array(failureSchema).optional().describe('Why each failed test failed'),
  rewritten_tests: names.optional().describe('Test files with changed or removed lines: tampering, if the tests fail'),
  rewards: rewardsSchema.optional().describe("A Harbor task's, over its steps so far"),
  reasons: z.array(noteSchema).describe('Why the outcome is not passed'),
  warnings: z.array(noteSchema),
  duration_ms: count,
});
export type Verification = z.infer<typeof verificationSchema>;
