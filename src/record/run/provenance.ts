import * as z from 'zod';

const sourceKindSchema = z.enum(['repository', 'linked-worktree', 'subfolder', 'no-commit', 'not-in-git', 'export']);
export type SourceKind = z.infer<typeof sourceKindSchema>;

export const provenanceSchema = z.object({
  source_commit: z.string().describe('The revision of the source: a commit, with -dirty added, or unknown'),
  source_kind: sourceKindSchema.optional().describe('How the source stands to git'),
  image_commit: z.string().nullable().describe('The revision label, read back from the image'),
  image: z.string(),
  image_id: z.string(),
  dirty: z.boolean(),
  built: z.boolean().describe('Whether this command built the image'),
  provenance_ok: z.boolean(),
  match: z.enum(['content', 'revision', 'none']),
  ready_image: z.boolean().describe('The image came from [image] use, so there is no source to match'),
  source_digest: z.string().nullable().describe('The identity of what goes into the build'),
  differences: z.array(z.string()).describe('Why the image is not this source'),
});
export type Provenance = z.infer<typeof provenanceSchema>;
