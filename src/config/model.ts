import * as z from 'zod';
import { amount, flag, name, positive, positiveWhole, table, variableName } from './fields.js';
import { imageName } from './image.js';

export const budgetFields = {
  max_requests: positiveWhole.optional(),
  max_tokens: positiveWhole.optional(),
  max_cost: positive.optional(),
  max_repeats: positiveWhole.optional().describe('How often the same tool call may give the same result in a row'),
};

/** The `[model]` table, which turns the gateway on. */
export const modelSchema = table({
  upstream: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .refine((url) => !/^\w+:\/*[^/?#]*@/.test(url), 'must not hold a password; name the key with key_env')
    .optional(),
  script: name.optional().describe('A scripted model, instead of upstream'),
  key_env: variableName.optional().describe('Read on the host; the subject gets a one-run token under this name'),
  ...budgetFields,
  prices: table({ input: amount, cached: amount.optional(), cache_write: amount.optional(), output: amount })
    .optional()
    .describe('Per million tokens. cached and cache_write default to the price of input'),
  record: flag.optional().describe('Whether a transcript of the run is kept. Default: true'),
  keep_traffic: flag.optional().describe('Keeps every request and reply, masked, in the run folder'),
  relay_image: imageName.optional().describe('Any image with node 18 or later on its PATH'),
});
export type ModelConfig = z.output<typeof modelSchema>;
export type Prices = NonNullable<ModelConfig['prices']>;

/** `HOST` or `HOST:PORT`, where the host may start with `*.`. */
export const allowedHost = z
  .string()
  .regex(
    /^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:.]+\])(:\d{1,5})?$/i,
    'must be HOST or HOST:PORT, such as *.example.com:443',
  )
  .refine(
    (host) => URL.canParse(`http://${host.replace('*.', '')}`),
    'must be a valid host, with a port of at most 65535',
  );
