import type { FileContent } from 'toolyard/client'
import { connection } from '../../api'
import { isRecord } from '../../is-record'

const MOST_ARTIFACTS = 50
const MOST_VISITS = 20_000

export interface Media {
  readonly name: string
  readonly kind: 'image' | 'audio' | 'video' | 'file' | 'remote'
  readonly href?: string
}

function kindOf(mediaType: string): Media['kind'] {
  return (['image', 'audio', 'video'] as const).find((kind) => mediaType.startsWith(`${kind}/`)) ?? 'file'
}

/** Only a web address may become a link. */
export function webAddress(url: string | undefined): string | undefined {
  return url && /^https?:\/\//i.test(url) ? url : undefined
}

/** A file that lives elsewhere is not fetched unasked. */
export function mediaOfFile({ mediaType = 'application/octet-stream', data, url, name }: FileContent): Media {
  if (data === undefined) return { kind: 'remote', name: name ?? url ?? mediaType, href: webAddress(url) }
  const href = data.startsWith('data:') ? data : `data:${mediaType};base64,${data}`
  return { kind: kindOf(mediaType), name: name ?? mediaType, href }
}

/** Each `{ artifact, mediaType }` in a value, once, the shallowest first. */
export function artifactsIn(value: unknown): Media[] {
  const found = new Map<string, Media>()
  const queue = [value]
  for (const item of queue) {
    if (found.size === MOST_ARTIFACTS) break
    if (isRecord(item) && typeof item.artifact === 'string' && typeof item.mediaType === 'string') {
      const version = Number.isInteger(item.version) ? `?version=${item.version}` : ''
      const href = `${connection.baseURL}/api/artifacts/${encodeURIComponent(item.artifact.replace(/\p{Cs}/gu, '\uFFFD'))}${version}`
      found.set(href, { name: item.artifact, kind: kindOf(item.mediaType), href })
    }
    if (typeof item !== 'object' || item === null) continue
    for (const inner of Object.values(item))
      if (typeof inner === 'object' && queue.length < MOST_VISITS) queue.push(inner)
  }
  return [...found.values()]
}
