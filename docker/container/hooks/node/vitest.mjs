import { createRequire } from 'node:module';

// Vitest would pass an import through Vite, which does not read CommonJS.
/** @type {typeof import('./events.cjs')} */
const { emit, emitFile, emitTest } = createRequire(import.meta.url)('./events.cjs');

/**
 * A file, a suite or a test, in the form that all versions of vitest share.
 * @typedef {{ name: string, mode: string, result?: { state: string, errors?: unknown[] }, tasks?: Task[] }} Task
 * @typedef {Task & { filepath: string }} File
 */

/**
 * @param {Task} task
 * @param {string[]} names
 * @returns {{ task: Task, names: string[] }[]}
 */
function flatten(task, names) {
  return [{ task, names }, ...(task.tasks ?? []).flatMap((child) => flatten(child, [...names, child.name]))];
}

/** @param {File} file */
function reportFile(file) {
  const all = flatten(file, []);
  const ofSuites = all.flatMap(({ task }) => (task.tasks && task.result?.errors) || []);
  const tests = all.filter(({ task }) => !task.tasks);
  const broken = ofSuites.length > 0;
  if (broken || tests.length === 0) emitFile(file.filepath, broken ? 'broken' : 'empty', ofSuites);
  for (const { task, names } of tests) {
    const state = task.result?.state;
    // Vitest also says "skip" of the tests behind a failed beforeAll.
    const skipped = state === 'skip' ? !broken : ['skip', 'todo'].includes(task.mode);
    if (state === 'fail') emitTest(file.filepath, names, 'failed', task.result?.errors);
    else emitTest(file.filepath, names, state === 'pass' ? 'passed' : skipped ? 'skipped' : 'unreported');
  }
}

export default class Reporter {
  reportsEachFile = false;

  /** @param {{ config: { snapshotOptions: { updateSnapshot: string } } }} vitest */
  onInit(vitest) {
    vitest.config.snapshotOptions.updateSnapshot = 'none';
    emit({ begin: 'vitest' });
  }

  onTestRunStart() {
    this.reportsEachFile = true;
  }

  /** @param {{ task: File }} module */
  onTestModuleEnd({ task }) {
    reportFile(task);
  }

  /**
   * @param {unknown} _modules
   * @param {unknown[]} errors
   * @param {string} reason
   */
  onTestRunEnd(_modules, errors, reason) {
    if (reason !== 'interrupted' && errors.length === 0) emit({ end: 'vitest' });
  }

  /**
   * All that a version before 3 calls.
   * @param {File[]} files
   * @param {unknown[]} errors
   */
  onFinished(files = [], errors = []) {
    if (this.reportsEachFile) return;
    for (const file of files) reportFile(file);
    this.onTestRunEnd(files, errors, 'finished');
  }
}
