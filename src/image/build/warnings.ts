import { listSome } from '../../core/text.js';
import type { Note } from '../../record/common.js';
import { parentOf } from '../../tree/tree.js';
import { type BuildSource, copiedPathsOf, copiesGit } from '../provenance/source.js';

const GIT_COPIED: Note = {
  code: 'git_in_image',
  message: 'the build can read .git, so every commit needs a new build',
  hint: 'Add .git to .dockerignore, unless the build needs it. It also holds any solution or hidden test that is committed.',
};

/** Among fixtures that were made from one project's commits, a later workspace has the fix and the tests of an earlier. */
function copiedFixtures(source: BuildSource): Note[] {
  const { listing } = source.context;
  const copied = copiedPathsOf(source);
  const fixtures = [...listing.keys()]
    .filter(
      (path) => path.endsWith('/workspace') && listing.has(`${parentOf(path)}/fixture.toml`) && copied.covers(path),
    )
    .map(parentOf);
  if (fixtures.length < 2) return [];
  const message = `the build can read the workspaces of ${listSome(fixtures, 3)}, and one may hold the answer to another`;
  return [
    { code: 'fixtures_in_image', message, hint: 'Add the fixtures to .dockerignore, unless the build needs them.' },
  ];
}

/** What a build could read that its image is better without. */
export function buildWarnings(source: BuildSource): Note[] {
  return [...(copiesGit(source) ? [GIT_COPIED] : []), ...copiedFixtures(source)];
}
