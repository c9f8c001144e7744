// Rewrites a request in the plainer shapes that strict servers and chat templates demand.

import { RESULT_WITHHELD, type Remedy, WITHHELD, withFilesDescribed } from '../../core/history/remedies.js'
import type { AssistantMessage, Message, Part, ToolMessage, UserMessage } from '../../core/messages.js'
import type { ModelRequest } from '../../core/model.js'
import { simplifySchema } from '../../schema/simplify.js'

const NOTED: AssistantMessage = { role: 'assistant', content: 'Noted.' }

/** Applies the remedies that concern a request as a whole. It comes after the hooks, which may add to the request. */
export function reshape(request: ModelRequest, remedies: readonly Remedy[]): ModelRequest {
  if (remedies.length === 0) return request
  const types = new Set(remedies.map(({ type }) => type))
  let { instructions, messages, tools } = request
  if (types.has('message')) messages = withNotesJoined(messages)
  if (types.has('images')) messages = messages.map(withoutImages)
  if (types.has('reasoning')) messages = messages.map(withoutReasoning)
  if (types.has('instructions') && instructions) {
    messages = [{ role: 'system', content: instructions }, ...messages]
    instructions = undefined
  }
  if (types.has('turns') || types.has('instructions')) messages = alternating(withOneCallEach(messages))
  if (types.has('schemas'))
    tools = tools.map((tool) => ({ ...tool, inputSchema: simplifySchema(tool.inputSchema, 'minimal') }))
  return { ...request, instructions, messages, tools }
}

/** Whether the roles already alternate, with one call a turn. */
export function hasPlainTurns(messages: readonly Message[]): boolean {
  const plain = alternating(withOneCallEach(messages))
  return plain.length === messages.length && plain.every((message, at) => message === messages[at])
}

export function hasReasoning(message: Message): boolean {
  return message.role === 'assistant' && Boolean(message.echo ?? message.calls?.some(({ echo }) => echo))
}

function withoutImages(message: Message): Message {
  return withFilesDescribed(message, ({ mediaType }) => mediaType.startsWith('image/'))
}

/** A reply that names no model is sent as another provider's: without signatures, reasoning or its own call ids. */
function withoutReasoning(message: Message): Message {
  if (message.role !== 'assistant') return message
  const calls = message.calls?.map(({ id, name, input }) => ({ id, name, input }))
  return { role: 'assistant', content: message.content, calls }
}

/** A withheld stretch before a user's turn shrinks to one exchange, as a long row of notes could be too long itself. */
function withNotesJoined(messages: readonly Message[]): Message[] {
  const joined: Message[] = []
  let stretch: Message[] = []
  for (const message of messages) {
    const isNote = message.content === WITHHELD || (message.content === RESULT_WITHHELD && stretch.length > 0)
    if (isNote) {
      stretch.push(message)
      continue
    }
    for (const each of message.role === 'user' ? shrunk(stretch) : stretch) joined.push(each)
    joined.push(message)
    stretch = []
  }
  return joined.concat(stretch)
}

function shrunk(stretch: readonly Message[]): readonly Message[] {
  const [first] = stretch
  if (!first || (stretch.length === 1 && first.role !== 'system')) return stretch
  // The model must still know that these calls were made, or it would make them again.
  const called = new Set(
    stretch.flatMap((message) => (message.role === 'tool' && !message.isError ? message.name : [])),
  )
  const calls = called.size > 0 ? ` In the withheld messages I called these tools: ${[...called].join(', ')}.` : ''
  const reply: Message = { role: 'assistant', content: WITHHELD + calls }
  return first.role === 'assistant' ? [reply] : [{ role: 'user', content: WITHHELD }, reply]
}

/** A reply with several calls becomes several replies, each followed by its own result. */
function withOneCallEach(messages: readonly Message[]): Message[] {
  const unsent = new Map<string, AssistantMessage>()
  return messages.flatMap((message): Message[] => {
    if (message.role === 'tool') {
      const reply = unsent.get(message.callId)
      return reply ? [reply, message] : [message]
    }
    if (message.role !== 'assistant') return [message]
    const [first, ...others] = message.calls ?? []
    if (!first || others.length === 0) return [message]
    for (const call of others)
      unsent.set(call.id, { role: 'assistant', content: '', model: message.model, calls: [call] })
    return [{ ...message, calls: [first] }]
  })
}

/** The user speaks first, no role speaks twice in a row, and only the assistant speaks after a result. */
function alternating(messages: readonly Message[]): Message[] {
  const turns: Message[] = []
  for (const message of messages.flatMap(asTurns)) {
    const last = turns.at(-1)
    if (last?.role === 'user' && message.role === 'user') turns[turns.length - 1] = joinedTurns(last, message)
    else if (last?.role === 'assistant' && message.role === 'assistant')
      turns[turns.length - 1] = { ...withoutReasoning(message), content: `${last.content}\n\n${message.content}` }
    else if (last?.role === 'tool' && message.role === 'user') turns.push(NOTED, message)
    else if (!last && message.role === 'assistant') turns.push({ role: 'user', content: 'Begin.' }, message)
    else turns.push(message)
  }
  return turns
}

/** The turns that a message takes on the wire, where an empty reply takes none and a result's files take their own. */
function asTurns(message: Message): (UserMessage | AssistantMessage | ToolMessage)[] {
  if (message.role === 'system') return [{ role: 'user', content: `<system>\n${message.content}\n</system>` }]
  if (message.role === 'assistant') return message.content.trim() || message.calls?.length ? [message] : []
  if (message.role === 'user' || !message.files?.length) return [message]
  const text = `Files returned by the tool ${message.name}, not sent by the user:`
  return [
    { ...message, content: message.content || '(the files follow)', files: undefined },
    { role: 'user', content: [{ type: 'text', text }, ...message.files] },
  ]
}

function joinedTurns({ content: first }: UserMessage, { content: second }: UserMessage): UserMessage {
  if (typeof first === 'string' && typeof second === 'string') return { role: 'user', content: `${first}\n\n${second}` }
  const partsOf = (content: UserMessage['content']): readonly Part[] =>
    typeof content === 'string' ? [{ type: 'text', text: content }] : content
  return { role: 'user', content: [...partsOf(first), ...partsOf(second)] }
}
