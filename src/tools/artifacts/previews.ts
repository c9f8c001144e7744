import type { ToolsetContext } from '../../core/context.js'
import { isOutage, messageOf } from '../../core/errors.js'
import { type Message, textOf } from '../../core/messages.js'
import { digest } from '../../support/digest.js'
import { LOAD } from './load.js'
import { sliceText } from './text.js'

export const RESULTS = 'tool-results/'
const PREVIEW_LENGTH = 2000

type Shorten = (messages: readonly Message[], context: ToolsetContext) => Promise<readonly Message[]>

/** Swaps each oversized result for a preview, and saves the whole as an artifact. */
export function previewer(maxSize: number): Shorten {
  // The same message gets the same preview object, so its serialised form stays cached.
  const previews = new WeakMap<Message, Message>()
  // A prefix may stand before the tool's name.
  const isOversized = (message: Message): boolean =>
    toolNameOf(message)?.endsWith(LOAD) === false && textOf(message.content).length > maxSize

  async function previewOf(message: Message, { artifacts, warn }: ToolsetContext): Promise<Message> {
    const content = textOf(message.content)
    const { text, end } = sliceText(content, 0, Math.min(PREVIEW_LENGTH, maxSize >> 1))
    const noting = (note: string): Message =>
      withText(message, `${text}\n[${end} of ${content.length} characters. ${note}]`)
    // Named by its content, so saving it again after a restart adds nothing.
    const name = `${RESULTS}${digest(content).slice(0, 16)}.txt`
    try {
      await artifacts.save(name, content)
    } catch (error) {
      if (isOutage(error)) throw error
      warn(`The result of ${toolNameOf(message)} could not be saved as an artifact: ${messageOf(error)}`)
      return noting('The rest is not available.')
    }
    const preview = noting(`The whole is the artifact "${name}". Go on with ${LOAD} and offset ${end}.`)
    previews.set(message, preview)
    return preview
  }

  return async (messages, context) => {
    if (!messages.some(isOversized)) return messages
    return Promise.all(
      messages.map((message) =>
        isOversized(message) ? (previews.get(message) ?? previewOf(message, context)) : message,
      ),
    )
  }
}

function toolNameOf(message: Message): string | undefined {
  if (message.role === 'tool') return message.name
  return message.role === 'user' ? message.outcomeOf : undefined
}

function withText(message: Message, text: string): Message {
  if (message.role !== 'user' || typeof message.content === 'string') return { ...message, content: text }
  return { ...message, content: [{ type: 'text', text }, ...message.content.filter(({ type }) => type === 'file')] }
}
