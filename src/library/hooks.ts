import type { RunHooks } from '../context/options.js';
import type { SuiteHooks } from '../suite/options.js';

/** The types of a function's hooks. A suite has events of its own. */
export type HooksOf<Name> = Name extends 'suite' | 'resumeSuite' | 'compare' ? SuiteHooks : RunHooks;
