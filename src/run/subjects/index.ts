import type { TaskOptions } from '../../context/options.js';
import { AGENT } from './agent.js';
import { shell } from './shell.js';
import type { Subject, SubjectChoice } from './types.js';

/** To add a subject, list it here. The first that the options ask for is used. */
const SUBJECTS: SubjectChoice[] = [shell];

export function chooseSubject(options: TaskOptions): Subject {
  return SUBJECTS.map((choose) => choose(options)).find(Boolean) ?? AGENT;
}
