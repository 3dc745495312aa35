import * as z from 'zod';
import { name, table, texts, variableName } from './fields.js';

/** Strict enough that a name cannot change the URL of an engine request. */
export const imageName = z
  .string('must be text in quotes')
  .regex(
    /^([\w.-]+(:\d+)?\/(?=[a-z\d]))?[a-z\d][a-z\d._-]*(\/[a-z\d][a-z\d._-]*)*(:\w[\w.-]{0,127})?(@sha256:[\da-f]{64})?$/,
    'must be an image name in lower case, such as myagent-dogfood:local',
  );

/** The `[image]` table. */
export const imageSchema = table({
  dockerfile: name.optional().describe('Default: docker/Dockerfile, then Dockerfile'),
  context: name.optional(),
  target: name.optional(),
  name: imageName.optional(),
  args: texts().optional(),
  revision_arg: variableName.optional().describe('The build argument that receives the revision'),
  base_arg: variableName
    .optional()
    .describe("The build argument that receives a fixture's own image, to build the subject on it"),
  use: imageName.optional().describe('A ready image with no source to match, instead of all the other keys'),
}).refine(({ use, ...rest }) => !use || Object.keys(rest).length === 0, 'has "use", which goes with no other key');
export type ImageConfig = z.output<typeof imageSchema>;
