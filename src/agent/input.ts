import type { MessageInput, OnBusy } from '../core/accept.js'
import { invalidInput } from '../core/errors.js'
import { isRecord, type JsonObject } from '../core/json.js'
import type { Message, Part, ToolMessage } from '../core/messages.js'
import { digestOf } from '../support/digest.js'
import { toFilePart } from '../support/files.js'
import { mintId } from '../support/ids.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { toJson } from '../support/to-json.js'
import { ON_BUSY, SETTINGS_RULES } from './definition.js'
import type { Input, RunOptions } from './types.js'

/** The options that a direct call shares with a message. */
export const CALLER_RULES = {
  threadId: is.id,
  id: is.id,
  owner: is.id,
  permissions: is.listOf(is.id),
  metadata: is.record,
  config: is.record,
  by: is.id,
  onToken: is.function,
}

const RUN_RULES: Rules<RunOptions> = { ...SETTINGS_RULES, ...CALLER_RULES, onBusy: ON_BUSY }

export interface ThreadMessage {
  readonly threadId: string
  readonly message: MessageInput
  /** Takes the messages as they were stored, which is after the guards. */
  onStored?(messages: readonly Message[]): Promise<void>
}

/** Validates a caller's input and options, and turns them into a message for the journal. */
export function readInput(agent: string, input: Input, options: RunOptions, onBusy: OnBusy): ThreadMessage {
  return threadMessage(agent, toMessages(input), options, onBusy)
}

/** The same for messages that have been read already. */
export function threadMessage(
  agent: string,
  messages: readonly Message[],
  options: RunOptions,
  onBusy: OnBusy,
): ThreadMessage {
  checkOptions(options, RUN_RULES)
  const { id, owner, permissions, by, maxSteps, maxTotalTokens, maxCost, toolChoice } = options
  const runId = mintId('run')
  return {
    threadId: options.threadId ?? (id === undefined ? mintId('thread') : threadIdFor(agent, owner, id)),
    message: {
      type: 'message',
      messageId: id ?? runId,
      runId,
      messages,
      onBusy: options.onBusy ?? onBusy,
      owner,
      permissions: permissions && [...permissions],
      metadata: toJson(options.metadata, 'metadata') as JsonObject | undefined,
      config: toJson(options.config, 'config') as JsonObject | undefined,
      settings:
        (maxSteps ?? maxTotalTokens ?? maxCost ?? toolChoice) === undefined
          ? undefined
          : { maxSteps, maxTotalTokens, maxCost, toolChoice },
      by,
    },
  }
}

/** A repeated `id` must find its run even when the caller names no thread. */
function threadIdFor(agent: string, owner: string | undefined, id: string): string {
  return `thread_${digestOf(agent, owner ?? null, id)}`
}

export function toMessages(input: Input): readonly Message[] {
  const given: readonly unknown[] = typeof input === 'string' ? [{ role: 'user', content: input }] : [input].flat()
  if (given.length === 0) throw invalidInput('The input has no message.')
  return toJson(
    given.map((message, at) => toMessage(message, `messages[${at}]`)),
    'The input',
  ) as unknown as readonly Message[]
}

export function toMessage(message: unknown, path: string): Exclude<Message, ToolMessage> {
  if (!isRecord(message)) throw invalidInput('The input must be a string, a message or a list of messages.')
  const { role, content } = message
  if (role !== 'user' && role !== 'assistant' && role !== 'system') {
    throw invalidInput(`${path}.role must be 'user', 'assistant' or 'system'. Answer a call with resolve.`)
  }
  // Some providers refuse an empty message, and it would stay in the thread's history for ever.
  if (typeof content === 'string' ? content.trim() === '' : Array.isArray(content) && content.length === 0) {
    throw invalidInput(`${path}.content is empty.`)
  }
  if (typeof content === 'string') return { role, content }
  if (role !== 'user' || !Array.isArray(content)) {
    throw invalidInput(`${path}.content must be a string${role === 'user' ? ' or a list of parts' : ''}.`)
  }
  return { role, content: content.map((part, at) => toPart(part, `${path}.content[${at}]`)) }
}

function toPart(part: unknown, path: string): Part {
  if (!isRecord(part) || part.type !== 'text') return toFilePart(part, path)
  if (typeof part.text !== 'string') throw invalidInput(`${path}.text must be a string.`)
  return { type: 'text', text: part.text }
}
