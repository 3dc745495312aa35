import { type Blame, REASONS, type Retry } from '../../src/core/reasons.js';
import { aligned, code } from './markdown.js';

const INTRODUCTION = `# Reasons

<!-- Written by \`npm run reference\`, from src/core/reasons.ts. -->

A run that did not pass says why under \`reasons\` in its record. The first reason is the one that gave the
[verdict](../running.md#verdicts):

\`\`\`json
"reasons": [{ "code": "unexpected_exit", "message": "the subject exited with 1, not 0" }]
\`\`\`

The codes are grouped by [whose fault it was](../verification.md#failed-or-error). The last column says what a suite does with
such a trial.`;

const SECTIONS: Record<Blame, [title: string, about: string]> = {
  subject: ['The subject', 'These make a run `failed`, `incomplete` or `tampered`. They count against the pass rate.'],
  setup: [
    'The fixture, the images and the settings',
    'These make a run an `error`, apart from `unverified` and `root_withheld`.',
  ],
  provider: ["The model's provider", 'These make a run an `error`.'],
  engine: ['The engine, a registry or the cluster', 'These make a run an `error`.'],
  launcher: ['dogfood and its machine', 'These make a run an `error`.'],
  user: ['Whoever stopped the run', 'These make a run `incomplete`.'],
};

const NEXT: Record<Retry, string> = {
  no: 'keeps it',
  again: 'runs it again',
  later: 'runs it again after a pause',
  stop: 'stops',
};

/** The manual's page of every reason for a verdict. */
export function reasonsPage(): string {
  const sections = Object.entries(SECTIONS).flatMap(([blame, [title, about]]) => {
    const rows = Object.entries(REASONS)
      .filter(([, entry]) => entry.blame === blame)
      .map(([name, { meaning, retry }]) => [code(name), meaning, NEXT[retry]]);
    return [`## ${title}`, about, aligned(['code', 'meaning', 'a suite'], rows)];
  });
  return `${[INTRODUCTION, ...sections].join('\n\n')}\n`;
}
