import type { AssistantMessage, Message, Part, ToolMessage, UserMessage } from '../../core/messages.js'
import { resultText } from '../wire.js'

/** Writes calls and results as text. A message keeps its written form, so the model's own caches still hit. */
export class History {
  readonly #modelId: string
  readonly #written = new WeakMap<Message, Message>()

  constructor(modelId: string) {
    this.#modelId = modelId
  }

  write(messages: readonly Message[]): Message[] {
    const turns: Message[] = []
    let results: ToolMessage[] = []
    for (const [index, message] of messages.entries()) {
      if (message.role === 'tool') results.push(message)
      // Many chat templates refuse two user turns in a row, so results and a following user message share one turn.
      const next = messages[index + 1]?.role
      if (message.role === 'tool' && (next === 'tool' || next === 'user')) continue
      const turn = this.#written.get(message) ?? this.#turnOf(message, results)
      this.#written.set(message, turn)
      turns.push(turn)
      results = []
    }
    return turns
  }

  #turnOf(message: Message, results: readonly ToolMessage[]): Message {
    if (message.role === 'assistant') return { role: 'assistant', content: this.#replyOf(message) }
    if (message.role === 'tool') return observations(results)
    return message.role === 'user' && results.length ? observations(results, message) : message
  }

  #replyOf({ content, reasoning, calls = [], model }: AssistantMessage): string {
    const [only] = calls
    if (!only) return content && `Final Answer: ${content}`
    const thought = [model === this.#modelId && reasoning, content].filter(Boolean).join('\n')
    const actions =
      calls.length === 1
        ? [`Action: ${only.name}`, `Action Input: ${JSON.stringify(only.input)}`]
        : calls.map(({ name, input }) => `<tool_call>${JSON.stringify({ name, arguments: input })}</tool_call>`)
    return [thought && `Thought: ${thought}`, ...actions].filter(Boolean).join('\n')
  }
}

function observations(results: readonly ToolMessage[], user?: UserMessage): UserMessage {
  const parts = results.flatMap((result, index): Part[] => {
    const { name, files = [] } = result
    const label = results.length > 1 ? `Observation ${index + 1} (${name})` : 'Observation'
    return [textPart(`${label}: ${resultText(result)}`), ...files]
  })
  if (user) {
    const said = typeof user.content === 'string' ? [textPart(user.content)] : user.content
    parts.push(textPart('The user then wrote:'), ...said)
  }
  const texts = parts.flatMap((part) => (part.type === 'text' ? [part.text] : []))
  return { role: 'user', content: texts.length === parts.length ? texts.join('\n\n') : parts }
}

function textPart(text: string): Part {
  return { type: 'text', text }
}
