import type { CallToolResult, ContentBlock, Tool as Definition } from '@modelcontextprotocol/client'
import { messageOf } from '../core/errors.js'
import { parseJson } from '../core/exact-json.js'
import { isRecord, type JsonObject, sameJson } from '../core/json.js'
import type { FilePart } from '../core/messages.js'
import { ToolResult } from '../core/tool.js'
import { checkJson, describeIssues } from '../schema/schema.js'
import { type FileInput, toFileParts } from '../support/files.js'
import { mediaTypeOf, textIn } from '../support/media-types.js'
import { asNumbers } from './numbers.js'

export const MAY_HAVE_RUN = 'The call may have happened, so it was not sent again. Check before you repeat it.'

interface Piece {
  readonly text?: string
  readonly files?: readonly FilePart[]
}

/** The output is the structured result if there is one, and else the text. The model reads both, but nothing twice. */
export function resultOf(result: CallToolResult, { outputSchema }: Definition): ToolResult<unknown> {
  const { structuredContent: data, isError, content: blocks = [] } = result
  const pieces = blocks.map(pieceOf)
  const texts = pieces.flatMap(({ text }) => text ?? [])
  const text = texts.join('\n')
  const found = pieces.flatMap(({ files = [] }) => files)
  const files = found.length > 0 ? found : undefined
  const isInText = data === undefined || spells(texts, data)
  if (isError) return new ToolResult({ error: text || 'The tool failed.', output: isInText ? undefined : data, files })

  const fields = isRecord(data) ? Object.values(data) : []
  const content = isInText ? text : [...texts.filter((one) => !fields.includes(one)), JSON.stringify(data)].join('\n')
  const parts = data === undefined ? { output: text, files } : { output: data, content, files }
  const issues = outputSchema ? checkJson(outputSchema as JsonObject, data ?? null) : []
  if (issues.length === 0 || checkJson(outputSchema as JsonObject, asNumbers(data ?? null)).length === 0)
    return new ToolResult(parts)
  return new ToolResult({
    ...parts,
    error: `The tool ran, but its result breaks its schema. ${describeIssues(issues)}`,
  })
}

function pieceOf(block: ContentBlock): Piece {
  switch (block.type) {
    case 'text':
      return { text: block.text }
    case 'image':
    case 'audio':
      return fileOf({ data: Buffer.from(block.data, 'base64'), mediaType: block.mimeType })
    case 'resource_link':
      return { text: [`Resource "${block.name}": ${block.uri}`, block.description].filter(Boolean).join('\n') }
    case 'resource': {
      const { resource } = block
      const { uri, mimeType } = resource
      if ('text' in resource) return { text: `Resource ${uri}:\n${resource.text}` }
      const name = uri.split(/[/\\]/).at(-1)
      const data = Buffer.from(resource.blob, 'base64')
      const mediaType = mediaTypeOf(data, mimeType, name)
      const text = textIn(data, mediaType)
      if (text !== undefined) return { text: `Resource ${uri}:\n${text}` }
      return { text: `Resource ${uri} is attached.`, ...fileOf({ data, mediaType, name }) }
    }
  }
}

/** An invalid or oversized file is replaced by a note, and the rest of the result is kept. */
function fileOf(file: FileInput): Piece {
  try {
    return { files: toFileParts([file], 'files') }
  } catch (error) {
    return { text: `A file was left out: ${messageOf(error)}` }
  }
}

/** Whether the texts hold all of the data. Servers wrap a text or a list in one field, and send a text for each item. */
function spells(texts: readonly string[], data: unknown): boolean {
  const fields = isRecord(data) ? Object.values(data) : []
  const value = fields.length === 1 ? fields[0] : data
  const forms = [JSON.stringify(data), JSON.stringify(data, null, 2)]
  const holdsAll = (text: string): boolean =>
    isTextOf(text, data) || isTextOf(text, value) || (fields.length > 0 && forms.some((form) => text.includes(form)))
  if (texts.some(holdsAll)) return true
  if (!Array.isArray(value) || value.length === 0 || value.length !== texts.length) return false
  return texts.every((text, at) => isTextOf(text, value[at]) || sameJson({ type: 'text', text }, value[at]))
}

function isTextOf(text: string, data: unknown): boolean {
  if (text === data) return true
  try {
    return sameJson(parseJson(text), data)
  } catch {
    return false
  }
}
