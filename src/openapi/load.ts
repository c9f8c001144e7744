// Reads a document, and the files that it may refer to.

import { realpathSync, statSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { messageOf } from '../core/errors.js'
import { isRecord } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { parseJsonc } from '../support/jsonc.js'
import { decodeText, readText } from '../support/text-files.js'
import { Document, type Fields } from './document.js'
import { send } from './http.js'
import { isHttp } from './options.js'

const DOCUMENT_BYTES = 64 * 1024 * 1024
const MOST_FILES = 5000
/** With its aliases written out. A few lines of YAML can stand for billions of values. */
const MOST_VALUES = 10_000_000
const ANCHOR = /(?<![a-z\d])&\S/i
const DOWNLOAD_MS = 30_000
/** The key under which other files join the document, so that every reference becomes a local one. */
const FILES = 'x-files'

export function urlOf(location: string | URL): URL {
  return location instanceof URL || /^(https?|file):\/\//i.test(location) ? new URL(location) : pathToFileURL(location)
}

export async function loadDocument(source: URL | object, allowed: readonly URL[]): Promise<Document> {
  const url = source instanceof URL ? source : undefined
  const root = url ? await readFile(url) : allowed.length > 0 ? structuredClone(source) : source
  if (!isRecord(root)) throw new Error('it must hold an object with "openapi" or "swagger", and "paths".')
  const unreadable = allowed.length > 0 ? await joinFiles(root, url ?? pathToFileURL('./'), allowed) : undefined
  return new Document(root, url, unreadable)
}

async function readFile(url: URL): Promise<unknown> {
  return parse(isHttp(url) ? await download(url) : readLocal(url))
}

function readLocal(url: URL): string {
  const file = statSync(url, { throwIfNoEntry: false })
  if (!file?.isFile()) throw new Error('there is no such file.')
  if (file.size > DOCUMENT_BYTES) throw new Error(`it is larger than the limit of ${DOCUMENT_BYTES} bytes.`)
  return readText(url)
}

async function download(url: URL): Promise<string> {
  const request = { method: 'GET', url, headers: new Headers({ accept: 'application/json, application/yaml, */*' }) }
  const signal = AbortSignal.timeout(DOWNLOAD_MS)
  const { status, headers, body } = await send(request, DOCUMENT_BYTES, signal).catch((error: unknown) => {
    throw signal.aborted ? new Error(`it was not downloaded within ${DOWNLOAD_MS} ms.`) : error
  })
  if (status !== 200) throw new Error(`the server answered with HTTP ${status}.`)
  return decodeText(body, headers.get('content-type') ?? '')
}

async function parse(text: string): Promise<unknown> {
  if (/^\s*</.test(text)) throw new Error('it is a web page or XML. Give the JSON or YAML document itself.')
  if (!/^\s*(\{|\/[/*])/.test(text)) return parseYaml(text)
  try {
    return JSON.parse(text)
  } catch {
    // Slower, but it allows comments, and names the line of a fault.
    return parseJsonc(text)
  }
}

async function parseYaml(text: string): Promise<unknown> {
  const { load, CORE_SCHEMA, mergeTag, YAMLException } = await import('js-yaml')
  try {
    const root = load(text, { schema: CORE_SCHEMA.withTags(mergeTag), json: true, maxDepth: LIMITS.payloadNesting })
    if (!ANCHOR.test(text)) return root
    let count = 0
    for (const node of objectsIn(root)) {
      count += Object.keys(node).length
      if (count > MOST_VALUES) throw new Error(`it has more than ${MOST_VALUES} values once its aliases are expanded.`)
    }
    return root
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    const place = error.mark ? ` at line ${error.mark.line + 1}, column ${error.mark.column + 1}` : ''
    throw new Error(`it is not valid YAML${place}: ${error.reason}.`)
  }
}

/** With `seen`, an object that is in several places is given once. */
function* objectsIn(root: unknown, seen?: Set<unknown>): Generator<Fields> {
  const stack = [root]
  while (stack.length > 0) {
    const node = stack.pop()
    if (typeof node !== 'object' || node === null || seen?.has(node)) continue
    seen?.add(node)
    yield node as Fields
    for (const value of Object.values(node)) if (typeof value === 'object') stack.push(value)
  }
}

/** Loads the allowed files into `root`. Returns why each reference that still leads outside could not be followed. */
async function joinFiles(root: Fields, rootUrl: URL, allowed: readonly URL[]): Promise<Map<string, string>> {
  const files: unknown[] = []
  const unreadable = new Map<string, string>()
  const known = new Map([[rootUrl.href, Promise.resolve('#')]])
  const queue = [{ content: root as unknown, url: rootUrl }]

  async function add(url: URL): Promise<string> {
    if (!allowed.some((place) => isUnder(url, place))) throw new Error('it is outside allowReferences.')
    if (files.length === MOST_FILES) throw new Error(`the document has more than ${MOST_FILES} files.`)
    const content = await readFile(url)
    queue.push({ content, url })
    return `#/${FILES}/${files.push(content) - 1}`
  }

  for (const { content, url } of queue) {
    for (const node of objectsIn(content, new Set())) {
      const target = typeof node.$ref === 'string' && URL.parse(node.$ref, url.href)
      if (!target) continue
      const pointer = target.hash.slice(1)
      target.hash = ''
      const place = known.get(target.href) ?? add(target)
      known.set(target.href, place)
      try {
        node.$ref = (await place) + pointer
      } catch (error) {
        unreadable.set(node.$ref as string, messageOf(error))
      }
    }
  }
  root[FILES] = files
  return unreadable
}

function isUnder(url: URL, place: URL): boolean {
  if (url.protocol !== place.protocol || url.host !== place.host) return false
  const [path = '', folder = ''] = [url, place].map((one) => (isHttp(one) ? one : withoutLinks(one)).pathname)
  return path === folder || path.startsWith(folder.replace(/\/?$/, '/'))
}

/** A symbolic link must not lead out of an allowed folder. */
function withoutLinks(url: URL): URL {
  return statSync(url, { throwIfNoEntry: false }) ? pathToFileURL(realpathSync(url)) : url
}
