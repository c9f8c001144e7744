import { isRecord } from '../../core/json.js'
import { parseJson } from '../arguments.js'

type Fields = Record<string, unknown>

/** A parsed chunk, and its JSON on either side of the text that it streams. */
interface Template {
  readonly chunk: Fields
  readonly holder: Fields
  readonly key: string
  readonly before: string
  readonly after: string
}

const TEXT_KEYS = ['content', 'reasoning_content', 'reasoning', 'arguments']
/** Templates are made rarely, so they cost little in a short reply, or when no two chunks are alike. */
const PARSES_PER_TEMPLATE = 16

/**
 * Parses the chunks of one stream. Most servers repeat some 200 bytes around each token, so a chunk that differs from
 * an earlier one only in its text has only that text parsed. A result is valid until the next call.
 */
export class ChunkParser {
  #template: Template | undefined
  #parses = 0

  parse(json: string): unknown {
    const repeated = this.#template && fill(this.#template, json)
    if (repeated) return repeated
    // A failed parse is slow, so the end marker and keep-alives are not parsed.
    const chunk = json.includes('{') ? parseJson(json) : undefined
    if (++this.#parses % PARSES_PER_TEMPLATE === 0 && isRecord(chunk)) this.#template = templateOf(chunk, json)
    return chunk
  }
}

function fill({ chunk, holder, key, before, after }: Template, json: string): Fields | undefined {
  // Comparing slices is several times faster than `startsWith` and `endsWith`.
  if (json.slice(-after.length) !== after || json.slice(0, before.length) !== before) return undefined
  const text = parseJson(json.slice(before.length, -after.length))
  if (typeof text !== 'string') return undefined
  holder[key] = text
  return chunk
}

function templateOf(chunk: Fields, json: string): Template | undefined {
  const holder = textHolderIn(chunk)
  const key = TEXT_KEYS.find((name) => holder?.[name] && typeof holder[name] === 'string')
  if (!holder || !key) return undefined
  const written = JSON.stringify(holder[key])
  const at = json.indexOf(written, json.indexOf(`"${key}"`) + key.length + 2)
  if (at < 0) return undefined
  const [before, after] = [json.slice(0, at), json.slice(at + written.length)]
  // The same text may stand in another field too. If this is the right place, emptying it empties the text.
  const emptied = textHolderIn(parseJson(`${before}""${after}`))
  return emptied?.[key] === '' ? { chunk, holder, key, before, after } : undefined
}

/** The first choice's delta, or its first call's `function`. */
function textHolderIn(chunk: unknown): Fields | undefined {
  const delta = firstIn(chunk, 'choices')?.delta
  const holder = firstIn(delta, 'tool_calls')?.function ?? delta
  return isRecord(holder) ? holder : undefined
}

function firstIn(fields: unknown, key: string): Fields | undefined {
  const list = isRecord(fields) ? fields[key] : undefined
  return Array.isArray(list) && isRecord(list[0]) ? list[0] : undefined
}
