import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { Scope } from '../../../src/core/async/scope.js';
import { GIB } from '../../../src/core/text/units.js';
import { connectEngine } from '../../../src/engine/connect.js';
import type { Baseline, TestSettings } from '../../../src/record/run/tests.js';
import { dockerBackend } from '../../../src/sandbox/docker/backend.js';
import { Masker } from '../../../src/secrets/masker.js';
import { removeTree } from '../../../src/tree/remove.js';
import { sandboxRunner } from '../../../src/verify/runner/sandbox-runner.js';
import type { TestRunner } from '../../../src/verify/runner/types.js';
import { type Verified, Verifier, type VerifierOptions } from '../../../src/verify/verifier.js';
import { edit, type Files, tree } from '../../unit/verify/trees.js';

export interface Task extends Partial<TestSettings> {
  command: string;
  files: Files;
  hidden?: Files;
  solution?: Files;
}

export interface Trial {
  verifier: Verifier;
  baseline(): Promise<Baseline>;
  /** Verifies the fixture with these edits; null deletes a file. */
  after(edits: Files, logFile?: string): Promise<Verified['verification'] & Omit<Verified, 'verification'>>;
}

export const codes = (notes: { code: string }[]): string[] => notes.map(({ code }) => code);

/** Sets up a session on the real engine for the tests of one file. */
export function lab(imageName: string, transport: 'bind' | 'copy' = 'bind') {
  const scope = new Scope();
  const folder = mkdtempSync(join(tmpdir(), 'dogfood-verify-'));
  let real: TestRunner;
  beforeAll(async () => {
    scope.defer(() => removeTree(folder));
    const engine = connectEngine(scope);
    const image = await engine.images.inspect(imageName);
    if (!image) throw new Error(`${imageName} is missing: see docs/contributing/testing.md`);
    const session = await dockerBackend(engine, transport).openSession(scope, folder);
    real = sandboxRunner(session, { image, nested: false, limits: { pids: 512, memory: 2 * GIB, timeout_ms: 1 } });
  });
  afterAll(() => scope.close());

  const runner: TestRunner = { identity: imageName, open: () => real.open() };
  function trial({ files, hidden = {}, solution, ...settings }: Task, more: Partial<VerifierOptions> = {}): Trial {
    const trees = { original: tree(files), hidden: tree(hidden), solution: solution && tree(solution) };
    const options = { settings: { timeout_ms: 120_000, ...settings }, trees, runner, masker: new Masker(), ...more };
    const verifier = new Verifier(options);
    let measured: Promise<Baseline> | undefined;
    const baseline = (): Promise<Baseline> => (measured ??= verifier.baseline().then((found) => found.baseline));
    const after: Trial['after'] = async (edits, logFile) => {
      const { verification, ...rest } = await verifier.verify(edit(trees.original, edits), baseline(), logFile);
      return { ...verification, ...rest };
    };
    return { verifier, baseline, after };
  }
  return { trial, folder };
}
