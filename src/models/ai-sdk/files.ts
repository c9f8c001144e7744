import type { FilePart } from '../../core/messages.js'
import { BINARY } from '../../support/media-types.js'
import { unsentFile, wireFileOf } from '../wire.js'
import type { FileData, LanguageModel, PromptPart, SupportedUrls } from './spec.js'

/** Which files a model takes, and in what form. */
export interface FileSupport {
  readonly version: LanguageModel['specificationVersion']
  readonly mediaTypes: RegExp
  readonly maxImageSize?: number
  readonly urls: SupportedUrls
}

/**
 * A file that the provider would refuse is described in text. Otherwise every later request of the thread would fail.
 */
export function promptFile(part: FilePart, support: FileSupport): PromptPart {
  const file = wireFileOf(part)
  const { mediaType, data, url, name, text } = file
  if (text !== undefined) return { type: 'text', text: `File ${name ?? mediaType}:\n${text}` }
  if (mediaType.startsWith('image/') && (data?.length ?? 0) > (support.maxImageSize ?? Infinity)) {
    return { type: 'text', text: `(The image ${name ? `${name} ` : ''}is too large for this model to read.)` }
  }
  const isTaken = mediaType !== BINARY && support.mediaTypes.test(mediaType)
  if (isTaken && (data || (url && canFetch(support.urls, mediaType, url)))) {
    return { type: 'file', mediaType, filename: name && plainName(name), data: sdkData({ data, url }, support.version) }
  }
  return { type: 'text', text: unsentFile(file) }
}

export function sdkData({ data, url = '' }: Pick<FilePart, 'data' | 'url'>, version: FileSupport['version']): unknown {
  if (version === 'v3') return data ?? new URL(url)
  return data === undefined ? { type: 'url', url: new URL(url) } : { type: 'data', data }
}

export function replyFile(mediaType: string, given: FileData): FilePart {
  const { data, url } =
    typeof given === 'string' || given instanceof Uint8Array ? { data: given, url: undefined } : given
  if (data === undefined) return { type: 'file', mediaType, url: String(url) }
  return { type: 'file', mediaType, data: typeof data === 'string' ? data : Buffer.from(data).toString('base64') }
}

function canFetch(urls: SupportedUrls, mediaType: string, url: string): boolean {
  const takes = ([type, patterns]: [string, readonly RegExp[]]): boolean =>
    mediaType.startsWith(type.replace(/\*.*/, '')) && patterns.some((pattern) => pattern.test(url))
  return URL.canParse(url) && Object.entries(urls).some(takes)
}

/** Bedrock refuses a document whose name has other characters than these. */
function plainName(name: string): string {
  return name.replace(/(?:[^a-z\d()[\].-]|\.(?=.*\.))+/gi, '-')
}
