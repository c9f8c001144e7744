import { Command, Option } from 'commander'
import { DEFAULTS } from '../../core/limits.js'
import { ownManifest } from '../../support/package.js'
import { addCatalogueCommands } from './catalogue.js'
import { collect, filtered, onStore, paged, runner, threadFilters, wholeNumber, withJson } from './declare.js'
import { addServerCommands } from './server.js'

/** Every command and flag. */
export function createProgram(): Command {
  const { version, description } = ownManifest()
  const program = new Command('toolyard')
    .description(description)
    .version(version)
    .configureHelp({ showGlobalOptions: true })

  program
    .command('init [dir]')
    .description('write a working project, overwriting nothing')
    .action(runner(() => import('../commands/init.js'))('init'))

  onStore(program.command('chat'))
    .description('talk to an agent, watch its calls and answer them')
    .option('--thread <id>', 'carry this thread on, or start it')
    .addOption(new Option('-c, --continue', 'carry the latest thread on').conflicts('thread'))
    .action(runner(() => import('../commands/chat.js'))('chat'))

  withJson(onStore(program.command('doctor')))
    .description('make one tool round trip with the model, and say what works and what to fix')
    .option('--model <provider:name>', "check this model instead of the config's")
    .action(runner(() => import('../commands/doctor.js'))('doctor'))

  addThreads(withJson(onStore(program.command('threads'))).description('list, show and export threads'))

  addCalls(withJson(onStore(program.command('calls'))).description('list and reconcile the calls that are in doubt'))

  threadFilters(withJson(onStore(program.command('replay [files...]'))))
    .description('put recordings, or threads in the store, to a model again, and exit with 1 on a difference')
    .option('--thread <id>', 'this thread; may be repeated', collect)
    .option('--limit <count>', 'how many of the newest threads that match (default: 20)', wholeNumber(1))
    .option('--model <name>', "provider:name, or one of the config's models; may be repeated", collect)
    .option('--compare <file>', 'a module whose default export says whether two replies are the same')
    .option('--concurrency <count>', 'the most requests at once', wholeNumber(1, 1000), DEFAULTS.replayConcurrency)
    .action(runner(() => import('../commands/replay.js'))('replay'))

  withJson(onStore(program.command('usage')))
    .description('show tokens and cost by model, owner and day')
    .option('--days <count>', 'how many days in UTC, counting today', wholeNumber(1, 36_500), 30)
    .option('--owner <id>', "only this owner's")
    .action(runner(() => import('../commands/usage.js'))('showUsage'))

  addCatalogueCommands(program)
  addServerCommands(program)
  return program
}

function addThreads(threads: Command): void {
  const run = runner(() => import('../commands/threads.js'))
  paged(threadFilters(threads.command('list', { isDefault: true })))
    .description('list threads, newest first')
    .action(run('listThreads'))
  threads.command('show <id>').description("show a thread's messages and calls").action(run('showThread'))
  threads
    .command('export <id>')
    .description('print a recording of a thread, for replay and for tests')
    .option('-o, --output <file>', 'write it to this file')
    .option('--mask <fields>', "replace these fields' values everywhere; may be repeated", collect)
    .action(runner(() => import('../commands/export.js'))('exportRecording'))
}

function addCalls(calls: Command): void {
  const run = runner(() => import('../commands/calls.js'))
  paged(filtered(calls.command('list', { isDefault: true })))
    .description('list the calls that may or may not have taken effect, newest first')
    .action(run('printCallsInDoubt'))
  calls
    .command('reconcile <id>')
    .description('record whether a call took effect')
    .option('--happened', 'it did')
    .option('--not-happened', 'it did not, so its repeat needs no approval')
    .option('--note <text>', 'what the model is told beside that')
    .option('--by <name>', 'who says so (default: your user name)')
    .action(run('reconcile'))
}
