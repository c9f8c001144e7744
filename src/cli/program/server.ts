import { type Command, Option } from 'commander'
import { DEFAULT_HOST, DEFAULT_PORT } from '../defaults.js'
import { age, collect, onStore, paged, runner, wholeNumber, withJson } from './declare.js'

const QUEUE = "join a queue: in the store's PostgreSQL, or at a redis:// URL (default: the config's)"

/** The commands that run and look after a server. */
export function addServerCommands(program: Command): void {
  onStore(program.command('serve'))
    .description('serve the API and the console')
    .option('--port <number>', '0 takes any free one', wholeNumber(0, 65_535), DEFAULT_PORT)
    .option('--host <address>', 'the address to listen on', DEFAULT_HOST)
    .option('--queue [url]', QUEUE)
    .option('--no-worker', 'only take input and serve streams, and leave the runs to workers')
    .action(runner(() => import('../commands/serve.js'))('serve'))

  onStore(program.command('worker'))
    .description("drive the store's runs, beside servers and other workers")
    .option('--queue [url]', QUEUE)
    .option(
      '--concurrency <count>',
      "the most threads of each agent at once (default: the config's, or 100)",
      wholeNumber(1),
    )
    .action(runner(() => import('../commands/worker.js'))('work'))

  const keys = onStore(program.command('keys')).description('create, list and revoke API keys')
  keys
    .command('create')
    .description('print a new key, making its user if need be')
    .requiredOption('--user <name>', 'whose key it is')
    .option('--admin', 'make the user an admin')
    .option('--permission <name>', 'give the user this permission too; may be repeated', collect)
    .option('--label <text>', 'what the key is for')
    .action(runner(() => import('../commands/keys.js'))('createKey'))
  withJson(keys.command('list', { isDefault: true }))
    .description('list keys, newest first')
    .option('--user <name>', "only this user's")
    .action(runner(() => import('../commands/keys.js'))('listKeys'))
  keys
    .command('revoke <id>')
    .description('revoke a key, by its id or by the key itself')
    .action(runner(() => import('../commands/keys.js'))('revokeKey'))

  onStore(program.command('users'))
    .description('help users to log in')
    .command('link <name>')
    .description('print a one-time link that logs a user in, as for a lost password')
    .option('--url <url>', `the server's (default: the config's publicUrl, or http://${DEFAULT_HOST}:${DEFAULT_PORT})`)
    .action(runner(() => import('../commands/users.js'))('printLink'))

  const webhooks = onStore(program.command('webhooks')).description('list failed deliveries, and send them again')
  const narrowed = (command: Command): Command =>
    withJson(command).option('--agent <name>', "only this agent's").option('--hook <name>', "only this hook's")
  paged(narrowed(webhooks.command('list', { isDefault: true })))
    .description('list the deliveries whose last try failed, newest first')
    .action(runner(() => import('../commands/webhooks.js'))('listFailed'))
  narrowed(webhooks.command('resend [id]'))
    .description('have a worker send a failed delivery again')
    .option('--all', 'every failed delivery')
    .action(runner(() => import('../commands/webhooks.js'))('resend'))

  onStore(program.command('migrate'))
    .description("bring the store's schema up to date")
    .option('--check', 'change nothing, and exit with 2 if a migration is due')
    .action(runner(() => import('../commands/migrate.js'))('migrate'))

  program
    .command('copy <from> <to>')
    .description('copy a store that nothing is using to an empty one, and check the result')
    .option('--resume', 'go on with a copy that was interrupted')
    .addOption(new Option('--restart', 'discard an unfinished copy and begin again').conflicts('resume'))
    .action(runner(() => import('../commands/copy.js'))('copy'))

  withJson(onStore(program.command('prune')))
    .description('delete old threads that have no unfinished work, with their sessions')
    .requiredOption('--older-than <age>', 'the time since their last event, such as 12h, 30d or 8w', age)
    .option('--dry-run', 'only say what would be deleted')
    .action(runner(() => import('../commands/prune.js'))('prune'))
}
