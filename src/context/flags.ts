import type * as z from 'zod';
import { check } from '../config/toml.js';

/** Checks a flag as strictly as the key of the same meaning. */
export function flagValue<T>(schema: z.ZodType<T>, value: unknown, flag: string): T | undefined {
  if (value === undefined) return undefined;
  return check(schema, value, flag, 'Give it another value; --help describes the flag.');
}

/** For a flag that may be given several times. */
export function flagValues<T>(schema: z.ZodType<T>, values: unknown[] | undefined, flag: string): T[] | undefined {
  return values?.flatMap((value) => flagValue(schema, value, flag) ?? []);
}
