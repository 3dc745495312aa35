import { tmpdir } from 'node:os';
import type { Scope } from '../core/scope.js';
import type { ImageInfo } from '../engine/images.js';
import type { Limits } from '../record/plan.js';
import type { TestSettings } from '../record/tests.js';
import type { Session } from '../sandbox/types.js';
import { hostRunner } from '../verify/runner/host-runner.js';
import { sandboxRunner } from '../verify/runner/sandbox-runner.js';
import { type TestTrees, Verifier } from '../verify/verifier.js';
import type { Settings } from './settings.js';

export interface VerifierRequest {
  tests: TestSettings;
  trees: TestTrees;
  /** Where the tests run. `host` is this machine, unconfined. */
  place: { session: Session; image: ImageInfo; limits: Limits } | 'host';
  /** Whether a baseline that an earlier run measured will do. */
  cacheBaseline?: boolean;
  signal: AbortSignal | undefined;
}

/** The one way in which `run`, `check` and `verify` get a verifier. */
export function openVerifier(scope: Scope, { masker, nested, store }: Settings, request: VerifierRequest): Verifier {
  const { tests, trees, place, cacheBaseline, signal } = request;
  const runner =
    place === 'host'
      ? hostRunner(tmpdir())
      : sandboxRunner(place.session, { image: place.image, limits: place.limits, nested });
  const cacheFolder = cacheBaseline ? store.cache : undefined;
  const verifier = new Verifier({ settings: tests, trees, runner, masker, cacheFolder, signal });
  scope.defer(() => verifier.close());
  return verifier;
}
