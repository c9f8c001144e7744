import { isUtf8 } from 'node:buffer'
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/server'
import { asText, isRecord, type Json } from '../../../core/json.js'
import type { FilePart } from '../../../core/messages.js'
import type { CallResult } from '../../../core/result.js'
import { isTextual } from '../../../support/media-types.js'
import { charsetOf } from '../../../support/text-files.js'
import type { Wait } from '../../../ui/waits.js'

export function settledResult({ id, outcome, output, error, files = [] }: CallResult): CallToolResult {
  const texts = [error, output === error ? undefined : asText((output ?? '') as Json)]
  return {
    content: [
      ...texts.flatMap((text) => (text ? ({ type: 'text', text } as const) : [])),
      ...files.map((file, at) => blockOf(file, `toolyard://calls/${id}/${encodeURIComponent(file.name ?? at)}`)),
    ],
    ...(outcome === 'ok' ? isRecord(output) && { structuredContent: output } : { isError: true }),
    _meta: { 'toolyard/call': { id, status: outcome } },
  }
}

/** It counts as an error, so that no model takes the work for done. */
export function waitingResult(id: string, wait: Wait | undefined): CallToolResult {
  const approval = wait?.approvers ? `approval by someone who holds "${wait.approvers}"` : 'your approval in the inbox'
  const state = wait
    ? `waits for ${wait.waitingFor === 'approval' ? approval : 'an answer in the inbox'}`
    : 'is under way'
  const text = `The call ${id} ${state}, and then goes on by itself. Repeat it with the same arguments to get its outcome; that does not run it twice.`
  return { ...failedResult(text), _meta: { 'toolyard/call': { id, status: 'waiting', waitingFor: wait?.waitingFor } } }
}

export function failedResult(text: string): CallToolResult {
  return { content: [{ type: 'text', text }], isError: true }
}

function blockOf({ mediaType: mimeType, data, url, name }: FilePart, uri: string): ContentBlock {
  if (data === undefined) return { type: 'resource_link', uri: url ?? uri, name: name ?? url ?? uri, mimeType }
  if (mimeType.startsWith('image/')) return { type: 'image', data, mimeType }
  if (mimeType.startsWith('audio/')) return { type: 'audio', data, mimeType }
  const bytes = Buffer.from(data, 'base64')
  const body =
    isTextual(mimeType) && !charsetOf(mimeType) && isUtf8(bytes) ? { text: bytes.toString() } : { blob: data }
  return { type: 'resource', resource: { uri, mimeType, ...body } }
}
