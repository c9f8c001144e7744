// Finds each text in a value, a file or a message, and puts a guard's replacement in its place.

import { isRecord, type Json } from '../../core/json.js'
import type { FilePart, Message, Part } from '../../core/messages.js'
import { NOT_SHOWN, textIn } from '../../support/media-types.js'

export type GuardText = (text: string) => Promise<string>

/** Some providers refuse an empty message. */
const REMOVED = '[removed]'

export async function guardStrings(value: Json, guard: GuardText): Promise<Json> {
  if (typeof value === 'string') return value && guard(value)
  if (Array.isArray(value)) return Promise.all(value.map((item) => guardStrings(item, guard)))
  if (!isRecord(value)) return value
  const entries = Object.entries(value).map(async ([key, item]) => [key, await guardStrings(item as Json, guard)])
  return Object.fromEntries(await Promise.all(entries))
}

/** A file that is not text, or that is only a URL, passes unread. */
export async function guardFile(file: FilePart, guard: GuardText): Promise<FilePart> {
  const isShown = !file.mediaType.startsWith(NOT_SHOWN)
  const mediaType = isShown ? file.mediaType : file.mediaType.slice(NOT_SHOWN.length + 1, -1)
  const text = file.data && textIn(Buffer.from(file.data, 'base64'), mediaType)
  const passed = text && (await guard(text))
  if (passed === undefined || passed === text) return file
  const inUtf8 = file.mediaType.replace(/charset=("[^";]*"|[^";\s]*)/i, 'charset=utf-8')
  return { ...file, mediaType: inUtf8, data: Buffer.from(passed || REMOVED).toString('base64') }
}

export async function guardMessage(message: Message, guard: GuardText): Promise<Message> {
  const text: GuardText = async (given) => {
    if (!given.trim()) return given
    const passed = await guard(given)
    return passed.trim() ? passed : REMOVED
  }
  const file = async (given: FilePart): Promise<FilePart> => ({
    ...(await guardFile(given, guard)),
    ...(given.name && { name: await text(given.name) }),
    ...(given.url && { url: await text(given.url) }),
  })
  const part = async (given: Part): Promise<Part> =>
    given.type === 'text' ? { ...given, text: await text(given.text) } : file(given)

  if (message.role === 'user') {
    const { content } = message
    return { ...message, content: await (typeof content === 'string' ? text(content) : Promise.all(content.map(part))) }
  }
  const content = await text(message.content)
  if (message.role === 'system') return { ...message, content }
  if (message.role === 'tool')
    return { ...message, content, ...(message.files && { files: await Promise.all(message.files.map(file)) }) }
  const { reasoning, calls, echo: _, ...rest } = message
  const guardedCalls = calls?.map(async (call) => ({ ...call, input: await guardStrings(call.input, guard) }))
  return {
    ...rest,
    content,
    ...(guardedCalls && { calls: await Promise.all(guardedCalls) }),
    ...(reasoning && { reasoning: await text(reasoning) }),
  }
}
