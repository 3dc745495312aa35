import type { Assertion } from '../types.js';
import { canary } from './canary.js';
import { exit, stop } from './ending.js';
import { output } from './output.js';
import { protect } from './protect.js';
import { replay } from './replay.js';
import { tests } from './tests.js';

/** Every assertion, by the name that the record gives it. The reasons for a verdict come in this order. */
export const ASSERTIONS: Record<string, Assertion> = {
  protect,
  tests,
  stop,
  exit,
  replay,
  stdout: output('stdout'),
  stderr: output('stderr'),
  canary,
};
