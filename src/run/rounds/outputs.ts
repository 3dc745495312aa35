import { unlessAborted } from '../../core/pace.js';
import { ignore, type Scope } from '../../core/scope.js';
import { FILES } from '../../evidence/store/folder.js';
import { OutputLog } from '../../evidence/store/output-log.js';
import type { StreamName } from '../../sandbox/supervise.js';
import type { ActiveRun } from '../recorder.js';

export type Outputs = Record<StreamName, OutputLog>;

/** The subject's two logs. Closing them waits for a slow viewer, unless the run is being stopped. */
export function openOutputs(scope: Scope, run: ActiveRun): Outputs {
  const { onOutput, signal } = run.hooks;
  const open = (name: StreamName): OutputLog => {
    const mask = run.launcher.setup.masker.stream({ interactive: run.shell !== undefined });
    const log = new OutputLog(run.folder.path(FILES[name]), mask, onOutput && ((chunk) => onOutput(name, chunk)));
    scope.defer(() => {
      for (const found of log.found)
        run.record.credentials_found.push({ name: found, path: FILES[name], scrubbed: true });
      return unlessAborted(log.close(), signal).catch(ignore);
    });
    return log;
  };
  return { stdout: open('stdout'), stderr: open('stderr') };
}
