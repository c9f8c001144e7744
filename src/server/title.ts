import { type Message, textOf } from '../core/messages.js'

const TITLE_LENGTH = 60

/** One line from the user's first words, or else from the names of their files. Empty if there are neither. */
export function titleFrom(messages: readonly Message[]): string {
  const content = messages.find(({ role }) => role === 'user')?.content ?? ''
  const names = typeof content === 'string' ? [] : content.flatMap((part) => (part.type === 'file' && part.name) || [])
  const words = textOf(content).trim() || names.join(', ')
  const letters = [...words.slice(0, 10 * TITLE_LENGTH).replace(/\s+/g, ' ')]
  return letters.slice(0, TITLE_LENGTH).join('').trim() + (letters.length > TITLE_LENGTH ? '…' : '')
}
