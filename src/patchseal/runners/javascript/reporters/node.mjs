// A reporter for `node --test`, which tells of one file after another, and of a group after its members.
import {resolve} from 'node:path'
import {messageOf, send, stackOf} from './channel.cjs'

const BEGINS = 'patchseal: a file begins'
const THROWN = /^\w*Error\b.*/m

function testOf(type, data, titles) {
  const error = data.details?.error
  const isSkipped = [data.skip, data.todo].some((reason) => reason !== undefined && reason !== false)
  return {
    titles: [...titles.slice(0, data.nesting), data.name],
    is_group: data.details?.type === 'suite',
    outcome: isSkipped ? 'skip' : type === 'test:pass' ? 'pass' : 'fail',
    errors: error && error.failureType !== 'subtestsFailed' ? [messageOf(error.cause ?? error)] : [],
    stack: stackOf(error?.cause ?? error),
    line: data.line,
  }
}

export default async function* report(events) {
  send('began', {versions: {node: process.versions.node}})
  const titles = []
  const printed = new Map()
  let file = null
  let ownsEveryTest = false
  const turnTo = (path) => {
    if (file?.path === path) return
    if (file) send('file', file)
    file = {path, errors: [], tests: []}
  }
  for await (const {type, data} of events) {
    if (type === 'test:stdout' && data.message.includes(BEGINS)) {
      turnTo(resolve(data.file))
      ownsEveryTest = true
    } else if (type === 'test:stderr') {
      printed.set(resolve(data.file), ((printed.get(resolve(data.file)) ?? '') + data.message).slice(-20000))
    } else if (type === 'test:start') {
      titles[data.nesting] = data.name
    } else if (type === 'test:pass' || type === 'test:fail') {
      const isFile = data.nesting === 0 && resolve(data.name) === resolve(data.file ?? data.name)
      if (isFile || !ownsEveryTest) turnTo(resolve(data.file ?? data.name))
      const test = testOf(type, data, titles)
      if (!isFile) file.tests.push(test)
      else if (type === 'test:fail') file.errors.push(THROWN.exec(printed.get(file.path) ?? '')?.[0] ?? test.errors[0] ?? '')
      send('progress')
    }
  }
  turnTo(null)
  send('finished')
}
