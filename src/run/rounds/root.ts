import type { Scope } from '../../core/scope.js';
import { findChanges, saveChanges } from '../../environment/root/changes.js';
import { RootContainer } from '../../environment/root/container.js';
import { ROOT_HOME, subjectSandbox } from '../../environment/root/subject.js';
import type { Sandbox, SandboxSpec } from '../../sandbox/types.js';
import type { RunContext } from '../open.js';

// A round in which the subject is root. One container serves the subject and then the tests.

export interface RootRound {
  container: RootContainer;
  /** The subject's view of that container. */
  sandbox: Sandbox;
  /** Stores and records what the subject changed outside its folders. */
  keepChanges(): Promise<void>;
}

async function keepChanges(run: RunContext, container: RootContainer, round: number): Promise<void> {
  const { folder, launcher, recorder, plan } = run;
  const { environment, credentials_found } = recorder.record;
  if (!environment) return;
  const { scratch } = launcher.session;
  const place = { workdir: environment.workdir, temporary: plan.environment?.temporary ?? [] };
  const options = { ...place, folder, round, masker: launcher.settings.masker, scratch: scratch.newFolder() };
  const { summary, credentials } = await saveChanges(container, options).finally(() =>
    scratch.discard(options.scratch),
  );
  const found = credentials.map(({ name, path }) => ({ name, path: `system/${path}`, scrubbed: true }));
  recorder.update({
    environment: { ...environment, system_changes: summary },
    credentials_found: [...credentials_found, ...found],
  });
}

export async function openRootRound(
  scope: Scope,
  run: RunContext,
  { spec, round, homeFiles }: { spec: SandboxSpec; round: number; homeFiles: Record<string, string> },
): Promise<RootRound> {
  const { session, settings } = run.launcher;
  const { role, image, egress, limits, cached } = spec;
  const laterNetwork = run.plan.tests ? settings.verifyNetwork : undefined;
  const container = await RootContainer.open(session, { role, image, egress, limits, cached, laterNetwork });
  // The next round must not start before the gateway is off the tests' network again.
  scope.defer(() => container.discard());
  const inHome = Object.entries(homeFiles).map(([path, text]) => [`${ROOT_HOME}/${path}`, text]);
  const files = { ...spec.files, ...Object.fromEntries(inHome) };
  const earlier = findChanges(run.folder, round);
  return {
    container,
    sandbox: subjectSandbox(container, { ...spec, files }, { owner: session.owner, earlier }),
    keepChanges: () => keepChanges(run, container, round),
  };
}
