// A reporter for jest 27 and later.
'use strict'
const {messageOf, send, stackOf} = require('./channel.cjs')

const SETUP = require.resolve('./jest-setup.cjs')
const OUTCOMES = {passed: 'pass', failed: 'fail'}

module.exports = class Reporter {
  onRunStart() {
    send('began', {versions: {node: process.versions.node}})
  }

  // The option of this name would replace the project's own files.
  onTestFileStart({context: {config}}) {
    if (!config.setupFilesAfterEnv.includes(SETUP)) config.setupFilesAfterEnv.push(SETUP)
  }

  onTestCaseResult() {
    send('progress')
  }

  onTestFileResult({path, context}, result) {
    const error = result.testExecError
    send('file', {
      path,
      project: context.config.displayName?.name ?? '',
      errors: error ? [messageOf(error.message || error.stack || result.failureMessage)] : [],
      tests: result.testResults.map((test) => ({
        titles: [...test.ancestorTitles, test.title],
        outcome: OUTCOMES[test.status] ?? 'skip',
        errors: test.failureMessages.map(messageOf),
        stack: stackOf(test.failureMessages[0]),
        line: test.location?.line,
        retried: test.invocations > 1,
      })),
    })
  }

  onRunComplete() {
    send('finished')
  }
}
