import { createRequire } from 'node:module';

// Vitest would pass an import through Vite, which does not read CommonJS.
/** @type {typeof import('./events.cjs')} */
const { emit, emitFile, emitTest } = createRequire(import.meta.url)('./events.cjs');

/**
 * @typedef {{ fullName: string, options: { mode: string }, result(): { state: string, errors?: unknown[] } }} Test
 * @typedef {{ errors(): unknown[] }} Suite
 * @typedef {Suite & { moduleId: string, children: { allTests(): Iterable<Test>, allSuites(): Iterable<Suite> } }} Module
 */

export default class Reporter {
  onTestRunStart() {
    emit({ begin: 'vitest' });
  }

  /** @param {Module} module */
  onTestModuleEnd(module) {
    const ofSuites = [module, ...module.children.allSuites()].flatMap((suite) => suite.errors());
    const broken = ofSuites.length > 0;
    const tests = [...module.children.allTests()];
    if (broken || tests.length === 0) emitFile(module.moduleId, broken ? 'broken' : 'empty', ofSuites);
    for (const test of tests) {
      const { state, errors } = test.result();
      // Vitest also says "skipped" of the tests behind a failed beforeAll.
      const skipped = state === 'skipped' && (!broken || ['skip', 'todo'].includes(test.options.mode));
      const ran = state === 'passed' || state === 'failed';
      emitTest(
        module.moduleId,
        [test.fullName],
        ran ? state : skipped ? 'skipped' : 'unreported',
        state === 'failed' ? errors : [],
      );
    }
  }

  /**
   * @param {Module[]} _modules
   * @param {unknown[]} errors
   * @param {string} reason
   */
  onTestRunEnd(_modules, errors, reason) {
    if (reason !== 'interrupted' && errors.length === 0) emit({ end: 'vitest' });
  }
}
