// Loaded into the process of each test file.
'use strict'
const {appendFileSync} = require('node:fs')
const {fileURLToPath} = require('node:url')

// What that process starts in turn inherits the first variable, and must be left alone.
if (process.env.NODE_TEST_CONTEXT && !process.env.PATCHSEAL_IN_TEST && require('node:worker_threads').isMainThread) {
  process.env.PATCHSEAL_IN_TEST = '1'
  const path = process.argv[1]
  const selected = require('./selected.json')
  if (selected && !selected.includes(path)) process.exit(0)
  const control = require('./control.cjs')
  const note = (event, fields) => appendFileSync(`${__dirname}/notes`, JSON.stringify({event, path, ...fields}) + '\n')
  let ranToItsEnd = false
  // A test's own `file` is where it was declared, which may be a helper. This line tells the reporter whose it is.
  process.stdout.write('patchseal: a file begins\n')
  process.on('beforeExit', () => (ranToItsEnd = true))
  process.on('exit', () => {
    if (control.isDisarmed()) note('error', {errors: [control.PASSED]})
    if (!ranToItsEnd) note('exited')
    note('loaded', {files: loadedFiles()})
  })
}

// Only the debugger lists ES modules as well as CommonJS ones.
function loadedFiles() {
  if (!process.features.inspector) return Object.keys(require.cache)
  const session = new (require('node:inspector').Session)()
  const urls = []
  session.connect()
  session.on('Debugger.scriptParsed', ({params}) => urls.push(params.url))
  session.post('Debugger.enable')
  session.disconnect()
  return urls.filter((url) => url.startsWith('file:///')).map((url) => fileURLToPath(url))
}
