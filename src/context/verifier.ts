import { tmpdir } from 'node:os';
import type { Scope } from '../core/scope.js';
import type { ImageInfo } from '../engine/images.js';
import { type LeftByRoot, rootRunner } from '../environment/root/tests.js';
import type { EnvironmentSettings } from '../record/environment.js';
import type { Limits } from '../record/plan.js';
import type { TestSettings } from '../record/tests.js';
import { egressTo, type Session } from '../sandbox/types.js';
import { hostRunner } from '../verify/runner/host-runner.js';
import { sandboxRunner } from '../verify/runner/sandbox-runner.js';
import type { TestRunner } from '../verify/runner/types.js';
import { type TestTrees, Verifier } from '../verify/verifier.js';
import type { Settings } from './settings.js';

export interface SandboxPlace {
  session: Session;
  image: ImageInfo;
  limits: Limits;
  environment?: EnvironmentSettings | undefined;
  left?: LeftByRoot | undefined;
}

export interface VerifierRequest {
  tests: TestSettings;
  trees: TestTrees;
  /** Where the tests run. `host` is this machine, unconfined. */
  place: SandboxPlace | 'host';
  /** Whether a baseline that an earlier run measured will do. */
  cacheBaseline?: boolean;
  signal: AbortSignal | undefined;
}

function testRunner({ nested, verifyNetwork }: Settings, place: VerifierRequest['place']): TestRunner {
  if (place === 'host') return hostRunner(tmpdir());
  const { session, image, limits, environment, left } = place;
  const { workdir, env, temporary, root } = environment ?? {};
  const options = { image, limits, nested, workdir, env, temporary, egress: egressTo(verifyNetwork) };
  return root ? rootRunner(session, options, left) : sandboxRunner(session, options);
}

/** The one way in which `run`, `check` and `verify` get a verifier. */
export function openVerifier(scope: Scope, settings: Settings, request: VerifierRequest): Verifier {
  const { masker, store } = settings;
  const { tests, trees, place, cacheBaseline, signal } = request;
  const runner = testRunner(settings, place);
  const cacheFolder = cacheBaseline ? store.cache : undefined;
  const verifier = new Verifier({ settings: tests, trees, runner, masker, cacheFolder, signal });
  scope.defer(() => verifier.close());
  return verifier;
}
