import * as z from 'zod';
import { didYouMean } from '../core/text.js';
import { parseDuration, parseSize } from '../core/units.js';

// The building blocks of our config files. They take values as people write them.

/** A table that refuses unknown keys, and names the nearest valid one. */
export function table<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => {
      if (issue.code !== 'unrecognized_keys') return 'must be a table';
      const [key = ''] = issue.keys;
      return `has an unknown key "${key}"${didYouMean(key, Object.keys(shape))}`;
    },
  });
}

/** The keys of a table, or of a list of tables. */
export function fieldsOf(schema: unknown): Record<string, unknown> {
  if (schema instanceof z.ZodObject) return schema.shape;
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodPrefault || schema instanceof z.ZodArray;
  return wraps ? fieldsOf(schema.unwrap()) : {};
}

/** Text or a number, read by `parse`, which returns undefined for what it cannot read. */
function parsed<T>(expected: string, parse: (text: string) => T | undefined): z.ZodType<T, string | number> {
  return z.union([z.string(), z.number()], `must be ${expected}`).transform((value, context) => {
    const result = parse(String(value));
    if (result === undefined) context.addIssue(`must be ${expected}, not ${JSON.stringify(value)}`);
    return result ?? z.NEVER;
  });
}

function numberWhere(expected: string, fits: (value: number) => boolean): z.ZodType<number, string | number> {
  return parsed(expected, (value) =>
    /^\s*[\d.e+-]+\s*$/.test(value) && fits(Number(value)) ? Number(value) : undefined,
  );
}

export const text = z
  .string('must be text in quotes')
  .refine((value) => !value.includes('\0'), 'must not hold a NUL character');
export const name = text.min(1, 'must not be empty');
export const flag = z.boolean('must be true or false, without quotes');
export const size = parsed('a size such as "512m" or "4GB"', (value) => parseSize(value) || undefined);
export const duration = parsed('a time such as "90s" or "1h30m"', (value) => parseDuration(value) || undefined);
export const whole = numberWhere('a whole number', (value) => Number.isSafeInteger(value) && value >= 0);
export const positiveWhole = numberWhere('a whole number above 0', (value) => Number.isSafeInteger(value) && value > 0);
export const positive = numberWhere('a number above 0', (value) => value > 0);
export const amount = numberWhere('a number', (value) => value >= 0);

export function oneOf<const Choices extends readonly string[]>(
  choices: Choices,
): z.ZodEnum<z.core.util.ToEnum<Choices[number]>> {
  return z.enum(choices, `must be one of ${choices.map((choice) => `"${choice}"`).join(', ')}`);
}

/** A list, or its only item. */
export function list<T>(item: z.ZodType<T, string>): z.ZodType<T[], string | string[]> {
  return z
    .union([z.string(), z.array(z.string())], 'must be text in quotes, or a list of such')
    .transform((value) => [value].flat())
    .pipe(z.array(item));
}

/** The message never repeats the input, which may be a key given by mistake. */
export const variableName = z
  .string('must be text in quotes')
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, without a value');

const scalar = z.union([text, z.number(), z.boolean()], 'must be text in quotes').transform(String);

/** A table of texts, in which numbers and booleans stand for their spelling. */
export function texts(key: z.ZodString = name): z.ZodType<Record<string, string>> {
  return z.record(key, scalar, {
    error: (issue) =>
      issue.code === 'invalid_key' ? issue.issues[0]?.message : 'must be a table, such as { A = "b" }',
  });
}
