// A reporter for vitest 1 and later.
import {realpathSync, symlinkSync} from 'node:fs'
import {createRequire} from 'node:module'
import {dirname, join} from 'node:path'
import {fileURLToPath} from 'node:url'
import {messageOf, send, stackOf} from './channel.cjs'

const SETUP = fileURLToPath(new URL('vitest-setup.mjs', import.meta.url))
const NODE_POOLS = ['forks', 'threads', 'vmForks', 'vmThreads']

function* tasksIn(suite, titles) {
  for (const task of suite.tasks) {
    const own = [...titles, task.name]
    const {state, errors = [], retryCount} = task.result ?? {}
    const isSkipped = ['skip', 'todo'].includes(state ?? task.mode)
    yield {
      titles: own,
      is_group: task.type === 'suite',
      outcome: isSkipped ? 'skip' : state === 'pass' ? 'pass' : 'fail',
      errors: errors.map(messageOf),
      stack: stackOf(errors[0]),
      line: task.location?.line,
      retried: retryCount > 0,
      rewritten: state === 'pass' && errors.length > 0 && !retryCount && !task.fails,
    }
    if (task.type === 'suite') yield* tasksIn(task, own)
  }
}

function filesLoadedBy(project) {
  const server = project.vite ?? project.server
  const graphs = Object.values(server.environments ?? {only: server}).map((each) => each.moduleGraph)
  return graphs.flatMap((graph) => [...graph.fileToModulesMap.keys()])
}

// This folder lies in a node_modules of its own. The set-up file must import the very vitest that runs.
function linkVitest() {
  const manifest = createRequire(realpathSync(process.argv[1])).resolve('vitest/package.json')
  symlinkSync(dirname(manifest), join(SETUP, '../../vitest'))
}

export default class Reporter {
  #told = new Set()

  onInit(vitest) {
    this.vitest = vitest
    linkVitest()
    for (const {config} of vitest.projects) {
      if (NODE_POOLS.includes(config.pool) && !config.browser?.enabled) config.setupFiles = [...config.setupFiles, SETUP]
    }
    send('began', {versions: {node: process.versions.node, vitest: vitest.version}})
  }

  onTaskUpdate() {
    send('progress')
  }

  onTestModuleEnd(module) {
    this.#tell(module.task)
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors)
  }

  // vitest 3 calls both this and the one above.
  onFinished(files = [], errors = []) {
    if (this.isFinished) return
    this.isFinished = true
    files.forEach((file) => this.#tell(file))
    for (const error of this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : errors) {
      process.exitCode = 1 // vitest 1 leaves this to its own reporters.
      // With --typecheck, an error of the compiler outside the test files comes this way.
      const source = error.name === 'TypeCheckError' && error.stacks?.[0]?.file
      if (source) send('file', {path: source, project: 'types', errors: [`TypeCheckError: ${messageOf(error)}`]})
      else send('error', {path: error.VITEST_TEST_PATH ?? '', errors: [messageOf(error)]})
    }
    send('loaded', {files: this.vitest.projects.flatMap(filesLoadedBy)})
    send('finished')
  }

  #tell(file) {
    if (this.#told.has(file.id)) return
    this.#told.add(file.id)
    const project = [file.projectName, file.meta?.typecheck && 'types'].filter(Boolean).join(' ')
    const errors = (file.result?.errors ?? []).map(messageOf)
    send('file', {path: file.filepath, project, errors, tests: [...tasksIn(file, [])]})
  }
}
