import { legacyHookDecode } from '@exodus/bytes/encoding.js'
import { Readability } from '@mozilla/readability'
import sniffEncoding from 'html-encoding-sniffer'
import { parseHTML } from 'linkedom'
import { fetch, type Response } from 'undici'
import { guardedDispatcher, type Resolver } from './guard.js'

export interface CrawlerConfig {
  /** Private hosts that may be read. */
  readonly allowHosts: readonly string[]
  /** Counted after decompression. */
  readonly maxBytes: number
  readonly maxCharacters: number
  readonly downloadMs: number
}

export interface Page {
  readonly url: string
  readonly title: string
  readonly text: string
  readonly truncated: boolean
}

export async function readPage(
  { url }: { url: string },
  { config, resolve }: { config: CrawlerConfig; resolve?: Resolver },
): Promise<Page> {
  const dispatcher = guardedDispatcher(config.allowHosts, resolve)
  const signal = AbortSignal.timeout(config.downloadMs)
  try {
    const response = await fetch(url, { dispatcher, signal, headers: { 'user-agent': 'toolyard-podcast-example' } })
    if (!response.ok) throw new Error(`The server answered ${response.status}.`)
    const type = response.headers.get('content-type') ?? 'text/html'
    if (!/html|^text\/plain/i.test(type)) throw new Error(`It is ${type}, not a page.`)
    const source = decode(await download(response, config.maxBytes), type)
    const { title, text } = /html/i.test(type) ? article(source) : { title: '', text: source.trim() }
    if (!text) throw new Error('It has no readable text.')
    const kept = text.slice(0, config.maxCharacters)
    return { url: response.url, title, text: kept, truncated: kept.length < text.length }
  } catch (error) {
    // `fetch` says only "fetch failed", and keeps the reason as its cause.
    const { message } = ((error as Error).cause ?? error) as Error
    throw new Error(`Cannot read ${url}: ${signal.aborted ? `It took longer than ${config.downloadMs} ms.` : message}`)
  } finally {
    await dispatcher.destroy()
  }
}

async function download({ body }: Response, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of body ?? []) {
    size += chunk.length
    if (size > maxBytes) throw new Error(`It is larger than ${maxBytes} bytes.`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

/** By the byte order mark, else in the charset that the header or a meta tag states, else as UTF-8. */
function decode(bytes: Buffer, contentType: string): string {
  const encoding = sniffEncoding(bytes, {
    transportLayerEncodingLabel: /charset=["']?([\w-]+)/i.exec(contentType)?.[1],
    defaultEncoding: 'UTF-8',
  })
  return legacyHookDecode(bytes, encoding)
}

function article(html: string): Pick<Page, 'title' | 'text'> {
  // linkedom does not supply the tags that a page may leave out, and Readability needs a body.
  const { document } = parseHTML(
    /<html/i.test(html) && /<body/i.test(html) ? html : `<html><body>${html}</body></html>`,
  )
  const title = document.querySelector('title')?.textContent
  for (const block of document.querySelectorAll('p, li, br, tr, h1, h2, h3, h4, h5, h6')) block.after('\n')
  const found = new Readability(document).parse()
  const text = (found?.textContent ?? '').replace(/\s+/g, (space) => (space.includes('\n') ? '\n' : ' '))
  return { title: (found?.title || title || '').trim(), text: text.trim() }
}
