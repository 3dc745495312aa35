import { shortDigest } from '../core/text.js';
import type { Note } from '../record/common.js';
import type { Provenance } from '../record/provenance.js';
import type { RunRecord } from '../record/run.js';
import type { Comparison, Summary } from '../record/summary.js';
import type { TrialResult } from '../record/trial.js';
import type { Turn } from '../record/usage.js';
import { comparisonFigures, type Figure, headlineOf, outcomeOf, summaryFigures } from '../stats/wording.js';

/** Runs whose figures are added up: some runs, a suite with all its shards, or one side of a comparison. */
export interface Group {
  /** `A` or `B` in a comparison, and otherwise empty. */
  side: string;
  /** One for each distinct build. */
  builds: Provenance[];
  runs: TrialResult[];
  setAside: TrialResult[];
  summary: Summary;
}

/** All that the three formats are made from. */
export interface Report {
  /** The ids of the suites, or of the runs. */
  title: string;
  groups: [Group] | [Group, Group];
  comparison?: Comparison;
  caveats: Note[];
}

/** A part of a file. */
export interface Excerpt {
  name: string;
  text: string;
  /** How many bytes were left out. */
  omitted: number;
}

export interface RunDetails {
  record: RunRecord;
  turns: Turn[];
  diff: Excerpt | undefined;
  logs: Excerpt[];
}

/** Gives about `bytes` of a run's text, or says why it cannot. Formats ask for one run at a time, to hold little. */
export type ReadDetails = (trial: TrialResult, bytes: number) => RunDetails | string;

export function leadOf({ comparison, groups: [{ summary }] }: Report): { headline: string; figures: Figure[] } {
  if (comparison) return { headline: outcomeOf(comparison), figures: comparisonFigures(comparison) };
  return { headline: headlineOf(summary), figures: summaryFigures(summary) };
}

/** The revision of the image that ran, which for a stale image is not the source's. */
export function buildLabel({ image, image_commit, image_id }: Provenance): string {
  const revision = image_commit?.replace(/^([\da-f]{10})[\da-f]+/, '$1');
  return `${image} at ${revision ?? shortDigest(image_id)}`;
}

export function clip(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
}
