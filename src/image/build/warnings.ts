import type { Note } from '../../record/common.js';
import { type BuildSource, copiesGit } from '../provenance/source.js';

const GIT_COPIED: Note = {
  code: 'git_in_image',
  message: 'the build can read .git, so every commit needs a new build',
  hint: 'Add .git to .dockerignore, unless the build needs it. A run is refused if its history holds a solution.',
};

/** What a build could read that its image is better without. */
export function buildWarnings(source: BuildSource): Note[] {
  return copiesGit(source) ? [GIT_COPIED] : [];
}
