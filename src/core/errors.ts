import type { ReasonCode } from './reasons.js';

/** Whose problem an error is: the caller's input, the evidence, or the machinery. */
export type ErrorKind = 'usage' | 'untrusted' | 'broken';

export interface ErrorDetails {
  /** What to do about it. */
  hint: string;
  cause?: unknown;
}

/** A failed task is a returned result; this is thrown only when the launcher could not do its job. */
export class DogfoodError extends Error {
  override readonly name = 'DogfoodError';
  readonly kind: ErrorKind;
  readonly code: string;
  readonly hint: string;

  constructor(kind: ErrorKind, code: string, message: string, { hint, cause }: ErrorDetails) {
    super(message, cause === undefined ? undefined : { cause });
    this.kind = kind;
    this.code = code;
    this.hint = hint;
  }
}

type ErrorMaker<Code = string> = (code: Code, message: string, hint: string, cause?: unknown) => DogfoodError;

function maker(kind: ErrorKind): ErrorMaker {
  return (code, message, hint, cause) => new DogfoodError(kind, code, message, { hint, cause });
}

export const usageError: ErrorMaker = maker('usage');
export const trustError: ErrorMaker = maker('untrusted');
/** Any of these may end a run, so each has its entry among the reasons. */
export const brokenError: ErrorMaker<ReasonCode> = maker('broken');

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT`-style code of a system error. */
export function errnoOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Gives anything thrown a code and a hint. */
export function toDogfoodError(error: unknown): DogfoodError {
  if (error instanceof DogfoodError) return error;
  const message = messageOf(error);
  switch (errnoOf(error)) {
    case 'ENOSPC':
    case 'EDQUOT':
      return brokenError('disk_full', `the disk is full: ${message}`, 'Free some space, or use --runs-dir.', error);
    case 'EACCES':
    case 'EPERM':
    case 'EROFS':
      return brokenError('no_access', message, 'Check the permissions of that path, or use --runs-dir.', error);
    default:
      return brokenError('internal', message, 'Run again with DOGFOOD_DEBUG=1 to see where this came from.', error);
  }
}
