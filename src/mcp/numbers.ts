// The SDK reads messages with `JSON.parse`, which rounds a large id. So such numbers are quoted before it sees them.
import { createParser, type EventSourceParser } from 'eventsource-parser'
import { hasLongNumber, isInexact, parseJson } from '../core/exact-json.js'
import type { Json } from '../core/json.js'
import { decodeText } from '../support/text-files.js'

/** Only a call's data is quoted. Elsewhere, as in a schema's `maximum`, a number must stay a number. */
const DATA = /^(\d+\.)?(result\.)?(result\.structuredContent|error\.data)(\.|$)/

export function keepDigits(message: string): string {
  if (!hasLongNumber(message)) return message
  try {
    const value = parseJson(message, (digits, path) =>
      DATA.test(path.slice(0, 4).join('.')) ? digits : Number(digits),
    )
    return JSON.stringify(value)
  } catch {
    // The SDK deals with what is not a message.
    return message
  }
}

/** The same response, with `keepDigits` applied to each of its messages. */
export async function keepDigitsIn(response: Response): Promise<Response> {
  const { body, status, headers } = response
  const type = headers.get('content-type') ?? ''
  if (!body || status !== 200) return response
  if (/^application\/json/i.test(type)) {
    return new Response(keepDigits(decodeText(new Uint8Array(await response.arrayBuffer()), type)), response)
  }
  if (!/^text\/event-stream/i.test(type)) return response
  return new Response(body.pipeThrough(new TextDecoderStream()).pipeThrough(eventRewriter()), response)
}

function eventRewriter(): TransformStream<string, Uint8Array> {
  let parser: EventSourceParser
  return new TransformStream({
    start(controller) {
      const write = (text: string): void => controller.enqueue(Buffer.from(text))
      parser = createParser({
        onRetry: (ms) => write(`retry: ${ms}\n\n`),
        onEvent({ id, event, data }) {
          const fields = [id !== undefined && `id: ${id}`, event && `event: ${event}`].filter(Boolean)
          write([...fields, `data: ${keepDigits(data).replaceAll('\n', '\ndata: ')}\n\n`].join('\n'))
        },
      })
    },
    transform: (text) => parser.feed(text),
  })
}

/** Turns the integers that `keepDigits` quoted back into numbers, to validate them against the server's schema. */
export function asNumbers(data: unknown): Json {
  const revive = (_: string, value: unknown): unknown =>
    typeof value === 'string' && /^-?\d+$/.test(value) && isInexact(value) ? Number(value) : value
  return JSON.parse(JSON.stringify(data), revive)
}
