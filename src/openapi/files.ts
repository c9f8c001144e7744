// Files that a model sends in a request.

import { isRecord, type Json } from '../core/json.js'
import type { FilePart } from '../core/messages.js'
import type { ToolContext } from '../core/tool.js'
import { readDataUrl } from '../support/files.js'
import { mediaTypeOf } from '../support/media-types.js'
import { type Fields, textOf } from './document.js'

export const FILE_SCHEMA = {
  anyOf: [
    { type: 'string', description: "The file's text, or a data URL" },
    {
      type: 'object',
      properties: {
        name: { type: 'string', description: 'Without data, sends the artifact or attached file of this name' },
        data: { type: 'string', description: 'Text, or a data URL' },
        mediaType: { type: 'string' },
      },
      required: ['name'],
    },
  ],
}

export interface Upload {
  readonly bytes: Uint8Array
  readonly mediaType: string
  readonly name?: string
}

export function isFileSchema({ type, format, contentMediaType, contentEncoding }: Fields): boolean {
  if (type === 'file' || format === 'binary' || contentEncoding === 'binary') return true
  return typeof contentMediaType === 'string' && !contentEncoding && !contentMediaType.includes('json')
}

/** A name is looked up in the caller's artifacts and conversation, and never on the disk. */
export async function uploadOf(value: Json, context: ToolContext): Promise<Upload> {
  const { name: given, data, mediaType } = isRecord(value) ? value : ({ data: `${value}` } as Fields)
  const name = textOf(given)
  const { bytes, label } =
    typeof data === 'string'
      ? (readDataUrl(data, '') ?? { bytes: Buffer.from(data), label: '' })
      : await storedFile(name ?? '', context)
  const stated = textOf(mediaType)
  if (stated && !/^[\w.+-]+\/[\w.+-]+(;[ -~]*)?$/.test(stated)) throw new Error('mediaType must be like text/csv')
  return { bytes, name, mediaType: stated ?? mediaTypeOf(bytes, label, name) }
}

async function storedFile(name: string, context: ToolContext): Promise<{ bytes: Uint8Array; label: string }> {
  const artifact = await context.artifacts.load(name)
  if (artifact) return { bytes: artifact.data, label: artifact.mediaType }
  const attached = context.messages
    .flatMap((message): readonly unknown[] => [message.content, 'files' in message && message.files].flat())
    .findLast((part): part is FilePart => isRecord(part) && part.type === 'file' && part.name === name)
  if (attached?.data === undefined) throw new Error(`there is no artifact or attached file ${JSON.stringify(name)}`)
  return { bytes: Buffer.from(attached.data, 'base64'), label: attached.mediaType }
}
