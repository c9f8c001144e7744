import { userInfo } from 'node:os'
import { readPrompt } from '../catalogue/discover.js'
import { invalidInput, messageOf, ToolyardError } from '../core/errors.js'
import { isRecord } from '../core/json.js'
import { parseJsonc } from '../support/jsonc.js'
import { readText } from '../support/text-files.js'
import type { ConfigFlags } from './config.js'

export interface Flags extends ConfigFlags {
  readonly json?: boolean
  readonly by?: string
}

export function authorOf({ by }: Flags): { readonly by: string } {
  try {
    return { by: by ?? userInfo().username }
  } catch {
    // A container may run as a user that has no name.
    return { by: 'cli' }
  }
}

/** An object in JSON, given as it is or as `@FILE`. */
export function jsonArgument(what: string, text: string | undefined): Record<string, unknown> | undefined {
  if (text === undefined) return undefined
  const file = text.startsWith('@') ? text.slice(1) : undefined
  try {
    const value = parseJsonc(file === undefined ? text : readText(file))
    if (isRecord(value)) return value
    throw new Error('it must be a JSON object.')
  } catch (cause) {
    throw new ToolyardError('invalid-input', `Cannot read ${file ?? what}: ${messageOf(cause)}`, { cause })
  }
}

export function promptFrom(text: string | undefined, file: string | undefined): string | undefined {
  if (text !== undefined && file !== undefined) throw invalidInput("Give the prompt's text or its file, not both.")
  return file === undefined ? text : readPrompt(file)
}
