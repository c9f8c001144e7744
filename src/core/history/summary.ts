import { filesOf, type Message, textOf } from '../messages.js'

const TOKENS_PER_FILE = 1000

/** A cautious guess: three Latin characters to a token, and a token for each of any other kind. */
export function estimateTokens(text: string): number {
  const wide = text.length - text.replace(/[^\0-\x7f]+/g, '').length
  return Math.ceil(wide + (text.length - wide) / 3)
}

export function tokensOf(message: Message): number {
  return textTokensOf(message) + TOKENS_PER_FILE * filesOf(message).length
}

export function textTokensOf(message: Message): number {
  const said = estimateTokens(textOf(message.content))
  return message.role === 'assistant' && message.calls ? said + estimateTokens(JSON.stringify(message.calls)) : said
}

/** The provider's own count at the last reply, and a guess for what came after. */
export function contextTokens(messages: readonly Message[]): number {
  let tokens = 0
  for (const message of messages.toReversed()) {
    if (message.role === 'assistant' && message.contextTokens) return tokens + message.contextTokens
    tokens += tokensOf(message)
  }
  return tokens
}

/**
 * How many of the newest messages to keep whole: those within `budget`, and the user's last words in any case.
 * A result is never first among them, so no call is parted from it.
 */
export function countKept(messages: readonly Message[], budget: number): number {
  let kept = messages.at(-1)?.role === 'user' ? 1 : 0
  let tokens = 0
  for (const [back, message] of messages.toReversed().entries()) {
    tokens += tokensOf(message)
    if (tokens > budget) break
    if (message.role !== 'tool') kept = back + 1
  }
  return kept
}

/** The history with a summary in place of all but its last `kept` messages. System messages stay. */
export function summarised(history: readonly Message[], summary: string, kept: number): Message[] {
  return originsAfterSummary(history, kept).map((origin): Message => {
    const message = history[origin] ?? { role: 'user', content: `A summary of the conversation so far:\n\n${summary}` }
    return message.role === 'assistant' ? { ...message, contextTokens: 0 } : message
  })
}

/** For each message of the summarised history, its position before. The summary's is -1. */
export function originsAfterSummary(history: readonly Message[], kept: number): number[] {
  const cut = history.length - kept
  const positions = [...history.keys()]
  return [...positions.slice(0, cut).filter((at) => history[at]?.role === 'system'), -1, ...positions.slice(cut)]
}
