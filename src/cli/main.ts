#!/usr/bin/env node
import { messageOf } from '../core/errors.js'
import { createProgram } from './program/index.js'
import { oneLine } from './terminal.js'

const LINGER_MS = 1000

function fail(error: unknown): never {
  process.stderr.write(`error: ${oneLine(messageOf(error))}\n`)
  process.exit(1)
}

// A reader such as `head` may stop early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => (error.code === 'EPIPE' ? process.exit() : fail(error)))
process.on('uncaughtException', fail)
await createProgram().parseAsync().catch(fail)
// A connection that the config opened must not hold the terminal, but a slow reader gets all the output.
setTimeout(() => process.stdout.write('', () => process.exit()), LINGER_MS).unref()
