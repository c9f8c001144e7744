// What a model is sent in place of the parts of a history that it refused. The history itself never changes.
import { type FilePart, filesOf, type Message, type Part } from '../messages.js'

/** One change that got a refused request accepted. `message` is a position in the history, and `file` one in the message. */
export type Remedy =
  | { readonly type: 'file'; readonly message: number; readonly file: number }
  | { readonly type: 'message'; readonly message: number }
  | { readonly type: 'images' | 'turns' | 'reasoning' | 'schemas' | 'instructions' }

/** A remedy holds for the model that needed it. Another model gets the history whole. */
export type KeptRemedy = Remedy & { readonly model: string }

export const WITHHELD = "[This message is withheld, because the model's provider refused a request that held it.]"
export const RESULT_WITHHELD =
  "[The call has ended. Its result is withheld, because the model's provider refused a request that held it. Do not repeat the call to see the result.]"

export function remediesOf(kept: readonly KeptRemedy[], model: string): readonly Remedy[] {
  return kept.filter((remedy) => remedy.model === model)
}

/** The history with notes in place of refused files and messages. Every message keeps its position. */
export function withNotes(history: readonly Message[], remedies: readonly Remedy[]): readonly Message[] {
  if (remedies.length === 0) return history
  const messages = [...history]
  const refusedFiles = new Map<number, Set<number>>()
  for (const remedy of remedies) {
    if (remedy.type === 'file')
      refusedFiles.set(remedy.message, (refusedFiles.get(remedy.message) ?? new Set()).add(remedy.file))
  }
  for (const [at, files] of refusedFiles) {
    messages[at] = withFilesDescribed(messages[at] as Message, (_, index) => files.has(index))
  }
  for (const remedy of remedies) {
    if (remedy.type === 'message') messages[remedy.message] = withheld(messages[remedy.message] as Message)
  }
  return messages
}

export function withFilesDescribed(message: Message, isRefused: (file: FilePart, index: number) => boolean): Message {
  const files = filesOf(message)
  const refused = new Set(files.filter(isRefused))
  if (refused.size === 0) return message
  if (message.role === 'tool') {
    const content = [message.content, ...[...refused].map(describe)].filter(Boolean).join('\n')
    return { ...message, content, files: files.filter((file) => !refused.has(file)) }
  }
  if (message.role !== 'user' || typeof message.content === 'string') return message
  const inWords = (part: Part): Part =>
    part.type === 'file' && refused.has(part) ? { type: 'text', text: describe(part) } : part
  return { ...message, content: message.content.map(inWords) }
}

/** The remedies with their positions in a summarised history. `origins` has each message's position before. */
export function repositioned(remedies: readonly KeptRemedy[], origins: readonly number[]): KeptRemedy[] {
  const positions = new Map(origins.map((origin, at) => [origin, at]))
  return remedies.flatMap((remedy): KeptRemedy[] => {
    if (!('message' in remedy)) return [remedy]
    const message = positions.get(remedy.message)
    return message === undefined ? [] : [{ ...remedy, message }]
  })
}

function describe({ name, mediaType }: FilePart): string {
  return `[The file ${name ? `"${name}" ` : ''}(${mediaType}) is left out, because the model's provider refused it. You cannot see it.]`
}

/** A call keeps its place and its name, so that its result still has a call to answer. */
function withheld(message: Message): Message {
  if (message.role === 'tool') return { ...message, content: RESULT_WITHHELD, files: undefined }
  if (message.role === 'user' && message.outcomeOf)
    return { ...message, content: `[Not from the user] The task ${message.outcomeOf}: ${RESULT_WITHHELD}` }
  if (message.role !== 'assistant') return { ...message, content: WITHHELD }
  const calls = message.calls?.map(({ id, name }) => ({ id, name, input: {} }))
  return { role: 'assistant', content: WITHHELD, calls }
}
