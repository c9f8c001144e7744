import type { Dispatcher } from 'undici'
import { ToolyardError } from '../../core/errors.js'
import { isRecord } from '../../core/json.js'
import { parseJson } from '../arguments.js'
import { type Proxies, sharedDispatcher } from '../dispatcher.js'
import { networkFailure, providerFailure, reportsFailure, tooLarge } from '../failures.js'
import { type TimeLimits, Watchdog } from '../time-limits.js'

const MOST_BYTES = 256 * 1024 * 1024
/** How long a server may take to end a response that is complete, before its connection is given up. */
const LINGER_MS = 1000

/** No finite number has more digits. */
const MOST_DIGITS = 309

/** Hears the bytes of one attempt's responses. */
class Listener {
  readonly #watchdog: Watchdog
  #longNumbers: Set<string> | undefined
  /** The digits at the end of the last chunk, which the next chunk may continue. */
  #digits = ''

  constructor(watchdog: Watchdog) {
    this.#watchdog = watchdog
  }

  /** The whole numbers that parsing may round. Nothing, if the model has a `fetch` of its own. */
  get longNumbers(): string | undefined {
    return this.#longNumbers && [...this.#longNumbers].join(' ')
  }

  hear(bytes: Buffer): void {
    this.#watchdog.heard()
    this.#longNumbers ??= new Set()
    const text = this.#digits + bytes.toString('latin1')
    let end = text.length
    while (end > 0 && /\d/.test(text.charAt(end - 1))) end--
    this.#digits = text.slice(end, end + MOST_DIGITS + 1)
    for (const digits of text.slice(0, end).match(/\d{16,}/g) ?? []) this.#longNumbers.add(digits)
  }
}

/** A package hands its `fetch` nothing of ours but the signal. */
const listeners = new WeakMap<AbortSignal, Listener>()

/** Holds `work` to the time limits and to `outer`, even if it ignores the signal that it is given. */
export async function withinLimits<Result>(
  limits: TimeLimits,
  outer: AbortSignal,
  work: (signal: AbortSignal, heard: () => void, longNumbers: () => string | undefined) => Promise<Result>,
): Promise<Result> {
  outer.throwIfAborted()
  const controller = new AbortController()
  const { signal } = controller
  const stopped = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))
  const cancel = (): void => controller.abort(outer.reason)
  const watchdog = new Watchdog(limits, (error) => controller.abort(error))
  const listener = new Listener(watchdog)
  listeners.set(signal, listener)
  outer.addEventListener('abort', cancel)
  try {
    const result = await Promise.race([
      stopped,
      work(
        signal,
        () => watchdog.heard(),
        () => listener.longNumbers,
      ),
    ])
    setTimeout(() => controller.abort(), LINGER_MS).unref()
    return result
  } catch (error) {
    controller.abort(error)
    throw signal.reason
  } finally {
    watchdog.stop()
    outer.removeEventListener('abort', cancel)
  }
}

/** A `fetch` for provider packages: it honours proxies, follows no redirect, and has no time limits but ours. */
export function fetchThrough(proxies: Proxies): typeof fetch {
  return async (url, { method = 'POST', headers, body, signal } = {}) => {
    const [{ request }, dispatcher] = await Promise.all([import('undici'), sharedDispatcher(proxies)])
    const response = await request(String(url), {
      dispatcher,
      method,
      headers: Object.fromEntries([...new Headers(headers)].filter(([, value]) => value)),
      body: body as string | undefined,
      signal,
      headersTimeout: 0,
      bodyTimeout: 0,
    }).catch((error: unknown) => Promise.reject(networkFailure(error)))
    return responseOf(response, signal ? listeners.get(signal) : undefined)
  }
}

/** Failures are read here, because the packages lose the words of any that has a shape they do not expect. */
async function responseOf(
  { statusCode, headers, body }: Dispatcher.ResponseData,
  listener?: Listener,
): Promise<Response> {
  const succeeded = statusCode >= 200 && statusCode < 300
  const type = String(headers['content-type'] ?? '')
  const init = { headers: { 'content-type': type } }
  const bytes = ReadableStream.from(watched(body, listener))
  if (succeeded && !type.includes('json')) return new Response(bytes, init)
  const text = await new Response(bytes).text()
  const parsed = parseJson(text)
  if (succeeded && !(isRecord(parsed) && reportsFailure(parsed))) return new Response(text, init)
  throw providerFailure(parsed ?? parseJson(text.replace(/^data:/, '')) ?? text, statusCode, headers)
}

async function* watched(body: AsyncIterable<Buffer>, listener?: Listener): AsyncGenerator<Uint8Array> {
  let size = 0
  try {
    for await (const bytes of body) {
      listener?.hear(bytes)
      size += bytes.length
      if (size > MOST_BYTES) throw tooLarge(`The response is larger than ${MOST_BYTES} bytes.`)
      yield bytes
    }
  } catch (error) {
    throw error instanceof ToolyardError ? error : networkFailure(error)
  }
}
