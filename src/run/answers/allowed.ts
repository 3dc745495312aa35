import type { Settings } from '../../context/settings.js';
import { isWithin } from '../../core/disk/names.js';
import { usageError } from '../../core/errors.js';
import { listSome, printable } from '../../core/text/format.js';
import type { Note } from '../../record/common.js';
import { parentOf } from '../../tree/tree.js';
import type { Finding } from './search.js';

export const ANSWER_IN_REACH = 'answer_in_reach';
const MOST_LISTED = 3;

export interface NamedFinding extends Finding {
  fixture: string;
}

export function isAllowed({ project }: Settings, place: string): boolean {
  return project.sandbox.allow_answers.some((folder) => isWithin(folder, place));
}

function describe(findings: NamedFinding[]): string {
  // What is known of a place by name says more than that it holds some task.
  const named = new Map(findings.filter(({ answer }) => answer).map((finding) => [finding.place, finding]));
  const lines = findings.map((finding) => {
    const { place, answer, fixture } = named.get(finding.place) ?? finding;
    return `${place} holds ${answer ? `${answer} of ${fixture}` : 'the hidden tests or the solution of a committed task, or a run of one'}`;
  });
  return printable(listSome([...new Set(lines)], MOST_LISTED));
}

/** The places, or the folders above them if they are too many for one line. */
function fewPlaces(places: string[]): string[] {
  const unique = [...new Set(places)];
  const deepest = Math.max(...unique.map((place) => place.split('/').length));
  if (unique.length <= MOST_LISTED || deepest <= 2) return unique;
  return fewPlaces(unique.map((place) => (place.split('/').length === deepest ? parentOf(place) : place)));
}

/** Refuses the answers that the subject could read, unless they are its own or `allow_answers` covers them. Those get a warning. */
export function refuseUnlessAllowed(settings: Settings, findings: NamedFinding[], fix: string): Note[] {
  const code = ANSWER_IN_REACH;
  const refused = findings.filter(({ place, isOwn }) => !isOwn && !isAllowed(settings, place));
  if (refused.length > 0) {
    const places = [...settings.project.sandbox.allow_answers, ...fewPlaces(refused.map(({ place }) => place))];
    const line = `allow_answers = [${places.map((place) => JSON.stringify(place)).join(', ')}]`;
    const hint = `${fix} If the subject must have it, accept a weaker verdict with ${line} under [sandbox].`;
    throw usageError(code, `the subject could read the answer: ${describe(refused)}`, printable(hint));
  }
  if (findings.length === 0) return [];
  return [{ code, message: `a pass proves less, since the subject could read the answer: ${describe(findings)}` }];
}
