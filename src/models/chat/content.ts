import type { FilePart, Part } from '../../core/messages.js'
import { unsentFile, wireFileOf } from '../wire.js'
import type { Preset } from './presets.js'

/** No provider reads an archive, a program or bytes of an unknown kind. */
const DOCUMENT = /^application\/(pdf|rtf|msword|epub|vnd\.(ms-|openxmlformats|oasis|apple))/

export function wireContent(content: string | readonly Part[], preset: Preset): string | object[] {
  if (typeof content === 'string') return content
  const parts = content.map((part) => (part.type === 'text' ? part.text : wireFile(part, preset)))
  // Text-only servers take no lists.
  if (parts.every((part) => typeof part === 'string')) return parts.join('\n')
  return parts.filter(Boolean).map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part))
}

function wireFile(part: FilePart, { documentPart }: Preset): string | object {
  const file = wireFileOf(part)
  const { mediaType: type, data, url, name, text } = file
  const [kind, format] = type.split('/')
  const address = url ?? `data:${type};base64,${data}`
  const label = `File ${name ? `${name} ` : ''}(${type})`
  if (text !== undefined) return `${label}:\n${text}`
  if (kind === 'image') return { type: 'image_url', image_url: { url: address } }
  if (kind === 'video') return { type: 'video_url', video_url: { url: address } }
  if (kind === 'audio' && data !== undefined) {
    return { type: 'input_audio', input_audio: { data, format: format === 'mpeg' ? 'mp3' : format?.replace('x-', '') } }
  }
  if (data !== undefined && !DOCUMENT.test(type)) return unsentFile(file)
  if (documentPart === 'document_url') return { type: 'document_url', document_url: address }
  // The protocol has no part for a document's URL, and we never download a URL that a message gives.
  if (!address.startsWith('data:')) return `${label} at ${address}`
  return { type: 'file', file: { filename: name ?? `file.${format}`, file_data: address } }
}
