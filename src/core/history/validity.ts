import type { Message } from '../messages.js'

/** Why a provider would refuse these messages, if it would. */
export function faultInHistory(messages: readonly Message[]): string | undefined {
  if (messages.length === 0) return 'there are no messages'
  const seen = new Set<string>()
  const unanswered: string[] = []
  for (const [index, message] of messages.entries()) {
    const expected = unanswered.shift()
    if (message.role === 'tool') {
      if (expected === undefined) return `messages[${index}] answers ${message.callId}, which is not an open call`
      if (expected !== message.callId) return `messages[${index}] answers ${message.callId} before ${expected}`
    } else if (expected !== undefined) {
      return `call ${expected} has no result before messages[${index}]`
    } else if (message.role === 'assistant') {
      for (const { id } of message.calls ?? []) {
        if (seen.has(id)) return `the call id ${id} is used twice`
        seen.add(id)
        unanswered.push(id)
      }
    }
  }
  return unanswered.length > 0 ? `call ${unanswered[0]} has no result` : undefined
}
