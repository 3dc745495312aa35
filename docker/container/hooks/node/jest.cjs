const { emit, emitFile, emitTest } = require('./events.cjs');

/**
 * @typedef {{ ancestorTitles: string[], title: string, status: string }} TestResult
 * @typedef {{ testFilePath: string, testExecError?: unknown, testResults: TestResult[] }} FileResult
 */

module.exports = class Reporter {
  onRunStart() {
    emit({ begin: 'jest' });
  }

  /**
   * @param {unknown} _test
   * @param {FileResult} result
   */
  onTestResult(_test, { testFilePath, testExecError, testResults }) {
    if (testExecError || testResults.length === 0) emitFile(testFilePath, testExecError ? 'broken' : 'empty');
    for (const { ancestorTitles, title, status } of testResults) {
      emitTest(
        testFilePath,
        [...ancestorTitles, title],
        status === 'passed' || status === 'failed' ? status : 'skipped',
      );
    }
  }

  /**
   * @param {unknown} _contexts
   * @param {{ numTotalTestSuites: number, testResults: unknown[] }} totals
   */
  onRunComplete(_contexts, { numTotalTestSuites, testResults }) {
    // With --bail, some files never run.
    if (testResults.length >= numTotalTestSuites) emit({ end: 'jest' });
  }
};
