import type { Note } from '../../../record/common.js';

/** Thrown by the step that finds that a commit makes no fixture. The import goes on with the next one. */
export class Drop extends Error {
  readonly reasons: Note[];

  constructor(...reasons: Note[]) {
    super(reasons.map(({ message }) => message).join('; '));
    this.reasons = reasons;
  }
}
