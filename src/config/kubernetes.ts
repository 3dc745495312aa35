import * as z from 'zod';
import { flag, imageName, list, name, oneOf, table, text, texts, whole } from './fields.js';

/** The host is required: without one, Docker would push a private build to Docker Hub. */
const REPOSITORY = /^(localhost(:\d+)?|[\w-]+((\.[\w-]+)+(:\d+)?|:\d+))(\/[a-z\d]+(([._]|__|-+)[a-z\d]+)*)+$/;

const objectName = text.regex(
  /^[a-z\d]([a-z\d.-]*[a-z\d])?$/,
  'must be a Kubernetes name: lower-case letters, digits and dashes',
);

/** Spelt as in a pod's spec, so that it can be copied from one. */
const toleration = table({
  key: text.optional(),
  operator: oneOf(['Equal', 'Exists']).optional(),
  value: text.optional(),
  effect: oneOf(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional(),
  tolerationSeconds: whole.optional(),
});

export const kubernetesSchema = table({
  registry: text
    .regex(REPOSITORY, 'must be a host and a lower-case path with no tag, such as "registry.example.com/team/dogfood"')
    .optional()
    .describe('Images are pushed here, and run by digest'),
  namespace: objectName.optional().describe("Default: that of the kubeconfig's context"),
  context: name.optional().describe("Default: the kubeconfig's current context"),
  node_selector: texts().optional(),
  tolerations: z
    .array(toleration, 'must be a list of tables, such as [{ key = "gpu", operator = "Exists" }]')
    .optional(),
  runtime_class: objectName.optional(),
  image_pull_secrets: list(objectName).optional(),
  allow_more_pids: flag.optional().describe('Accepts a node whose pids limit is above [sandbox] pids, or missing'),
  helper_image: imageName.optional().describe('For the container that moves files and relays model traffic'),
});

export type KubernetesConfig = z.output<typeof kubernetesSchema>;
