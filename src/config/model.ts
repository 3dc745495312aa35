import * as z from 'zod';
import { amount, flag, name, positive, positiveWhole, table, variableName } from './fields.js';

export const budgetFields = {
  max_requests: positiveWhole.optional(),
  max_tokens: positiveWhole.optional(),
  max_cost: positive.optional(),
  max_repeats: positiveWhole.optional().describe('How often the same tool call may give the same result in a row'),
};

/** The `[model]` table, which turns the gateway on. */
export const modelSchema = table({
  upstream: z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).optional(),
  script: name.optional().describe('A scripted model, instead of upstream'),
  key_env: variableName.optional().describe('Read on the host; the subject gets a one-run token under this name'),
  ...budgetFields,
  prices: table({ input: amount, cached: amount.optional(), output: amount }).optional().describe('Per million tokens'),
  keep_traffic: flag.optional(),
  relay_image: name.optional(),
});
export type ModelConfig = z.output<typeof modelSchema>;

/** `HOST` or `HOST:PORT`, where the host may start with `*.`. */
export const allowedHost = z
  .string()
  .regex(
    /^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:.]+\])(:\d{1,5})?$/i,
    'must be HOST or HOST:PORT, such as *.example.com:443',
  );
