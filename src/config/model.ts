import * as z from 'zod';
import { amount, flag, imageName, list, name, positive, positiveWhole, table, variableName } from './fields.js';

export const DEFAULT_MAX_REPEATS = 50;

const route = z
  .string()
  .trim()
  .regex(
    /^([A-Za-z]+ +)?(\/(\*|[^\s/*?#%]+))*(\/\*\*|\/)?(?<=\/.*)$/,
    'must be a method and a path under upstream, such as "POST /files" or "GET /files/*"',
  )
  .transform((entry) => entry.replace(/^(\w+) +/, (_all, method) => `${method.toUpperCase()} `));

export const budgetFields = {
  max_requests: positiveWhole.optional(),
  max_tokens: positiveWhole.optional(),
  max_cost: positive.optional(),
  max_repeats: positiveWhole.optional().describe('How often the same tool call may be made with no progress'),
};

/** The `[model]` table, which turns the gateway on. */
export const modelSchema = table({
  upstream: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .refine((url) => !/^\w+:\/*[^/?#]*@/.test(url), 'must not hold a password; name the key with key_env')
    .optional(),
  script: name.optional().describe('A scripted model, instead of upstream'),
  key_env: variableName.optional().describe('Read on the host; the subject gets a one-run token under this name'),
  allow_paths: list(route).optional().describe('Further routes that get the key, such as "POST /files"'),
  allow_provider_tools: flag
    .optional()
    .describe("Lets a request offer tools that reach the internet on the provider's side"),
  ...budgetFields,
  max_repeats: z
    .union([positiveWhole, z.literal(false)], 'must be a whole number above 0, or false for no limit')
    .optional()
    .describe(`How often the same tool call may be made with no progress. Default: ${DEFAULT_MAX_REPEATS}`),
  prices: table({ input: amount, cached: amount.optional(), cache_write: amount.optional(), output: amount })
    .optional()
    .describe('Per million tokens. cached and cache_write default to the price of input'),
  record: flag.optional().describe('Whether a transcript of the run is kept. Default: true'),
  keep_traffic: flag.optional().describe('Keeps every request and reply, masked, in the run folder'),
  relay_image: imageName.optional().describe('Any image with node 18 or later on its PATH'),
});
export type ModelConfig = z.output<typeof modelSchema>;
export type Prices = NonNullable<ModelConfig['prices']>;
