import { ignore, type Scope } from '../../core/async/scope.js';
import { unlessAborted } from '../../core/async/timing.js';
import { FILES } from '../../evidence/store/folder.js';
import { OutputLog } from '../../evidence/store/output-log.js';
import type { StreamName } from '../../sandbox/supervise.js';
import type { RunContext } from '../open.js';

export type Outputs = Record<StreamName, OutputLog>;

/** The subject's two logs. Closing them waits for a slow viewer, unless the run is being stopped. */
export function openOutputs(scope: Scope, { launcher, folder, recorder, subject, hooks }: RunContext): Outputs {
  const { onOutput, signal } = hooks;
  const open = (stream: StreamName): OutputLog => {
    const path = FILES[stream];
    const mask = launcher.settings.masker.stream({ interactive: subject.stdin !== 'closed' });
    const log = new OutputLog(folder.path(path), mask, onOutput && ((chunk) => onOutput(stream, chunk)));
    scope.defer(() => {
      const found = Array.from(log.found, (name) => ({ name, path, scrubbed: true }));
      recorder.update({ credentials_found: [...recorder.record.credentials_found, ...found] });
      return unlessAborted(log.close(), signal).catch(ignore);
    });
    return log;
  };
  return { stdout: open('stdout'), stderr: open('stderr') };
}
