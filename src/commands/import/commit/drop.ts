import type { Note } from '../../../record/common.js';

/** Thrown by the step that finds that a commit makes no fixture. The import goes on with the next one. */
export class Drop extends Error {
  readonly reasons: Note[];
  readonly logs: string[];

  constructor(reasons: Note | Note[], logs: string[] = []) {
    super('the commit makes no fixture');
    this.reasons = [reasons].flat();
    this.logs = logs;
  }
}
