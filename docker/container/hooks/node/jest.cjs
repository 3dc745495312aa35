const { emit, emitFile, emitTest } = require('./events.cjs');

/**
 * @typedef {{ ancestorTitles: string[], title: string, status: string, failureMessages: string[] }} TestResult
 * @typedef {{ testFilePath: string, testExecError?: unknown, failureMessage?: string | null, testResults: TestResult[] }} FileResult
 */

module.exports = class Reporter {
  onRunStart() {
    emit({ begin: 'jest' });
  }

  /**
   * @param {unknown} _test
   * @param {FileResult} result
   */
  onTestResult(_test, { testFilePath, testExecError, failureMessage, testResults }) {
    if (testExecError) emitFile(testFilePath, 'broken', [failureMessage?.replace(/^.*●.*\n/, '') ?? testExecError]);
    else if (testResults.length === 0) emitFile(testFilePath, 'empty');
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      emitTest(
        testFilePath,
        [...ancestorTitles, title],
        status === 'passed' || status === 'failed' ? status : 'skipped',
        failureMessages,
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
