import * as z from 'zod';
import { messageOf, usageError } from '../core/errors.js';

/** The version of everything that we store. Add optional fields freely; anything else needs a new one. */
export const FORMAT = 1;

export const count = z.number().int().nonnegative();

/** A reason for a verdict, or a warning. Scripts read the code and people read the rest. */
export const noteSchema = z.object({ code: z.string(), message: z.string(), hint: z.string().optional() });
export type Note = z.infer<typeof noteSchema>;

export const verdictSchema = z.enum(['tampered', 'error', 'incomplete', 'failed', 'unverified', 'passed']);
export type Verdict = z.infer<typeof verdictSchema>;

export const stopSchema = z.enum(['exited', 'timeout', 'idle', 'oom', 'limit', 'budget', 'cancelled', 'lost']);
export type Stop = z.infer<typeof stopSchema>;

/** Parses something that we stored, which may since have been damaged, or written by a newer dogfood. */
export function parseStored<T>(schema: z.ZodType<T>, text: string, file: string, hint: string): T {
  const damaged = (why: string): Error => usageError('bad_record', `${file} is damaged: ${why}`, hint);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw damaged(messageOf(error));
  }
  const format = (value as { format?: unknown } | null)?.format;
  if (typeof format === 'number' && format > FORMAT) {
    const message = `${file} has format ${format}, and this dogfood reads up to format ${FORMAT}`;
    throw usageError('newer_format', message, 'Upgrade to a newer dogfood-launcher.');
  }
  const { data, error } = schema.safeParse(value);
  if (error) throw damaged(`${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}`);
  return data;
}
