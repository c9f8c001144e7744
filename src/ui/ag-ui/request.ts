import {
  type ContentPart,
  type Message,
  omitOptionalNulls,
  type ResumeEntry,
  type RunAgentInput,
  type ToolMessage,
} from '@ag-ui/core'
import { RunAgentInputSchema } from '@ag-ui/core/schemas'
import { z } from 'zod'
import { parseJson } from '../../core/exact-json.js'
import { type TextPart, textOf } from '../../core/messages.js'
import type { Incoming } from '../../http/body.js'
import { ClientTools, Id, MOST_PARTS, parse } from '../../http/fields.js'
import { invalidField } from '../../http/problem.js'
import type { FileInput } from '../../support/files.js'
import { readChatJson } from '../body.js'
import type { TurnRequest } from '../turn.js'
import type { Answer, Wait } from '../waits.js'

export const Decision = z.object({
  approved: z.boolean(),
  editedArgs: z.unknown().optional().describe('Runs the call with this input instead'),
  reason: z.string().max(10_000).optional().describe('Why not, as the model is told'),
})

const Limited = z.object({ threadId: Id, tools: ClientTools })

export interface AgUiRequest {
  readonly input: RunAgentInput
  readonly asked: TurnRequest
}

export async function readAgUiRequest(incoming: Incoming, limit: number): Promise<AgUiRequest> {
  const isEdit = (path: readonly string[]): boolean => path[0] === 'resume' && path[3] === 'editedArgs'
  const body = omitOptionalNulls(await readChatJson(incoming, limit, isEdit), 'RunAgentInput')
  const input = (await parse(RunAgentInputSchema, body)) as RunAgentInput
  return { input, asked: await turnRequestOf(input) }
}

async function turnRequestOf({
  threadId,
  runId,
  context,
  state,
  forwardedProps,
  messages,
  tools = [],
  resume = [],
}: RunAgentInput): Promise<TurnRequest> {
  const declared = tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters }))
  const { tools: clientTools } = await parse(Limited, { threadId, tools: declared })
  const last = messages.findLast(({ role }) => role === 'user' || role === 'assistant')
  const earlier = messages.flatMap((message) => (message.role === 'user' && message !== last ? message.id : []))
  // AG-UI has no word for it, and the same message alone is a repeated request.
  const intent = forwardedProps?.regenerate === true ? 'regenerate' : undefined
  return {
    message:
      last?.role === 'user'
        ? { id: last.id, input: { role: 'user', content: contentOf(last.content) }, intent, requestId: runId, earlier }
        : undefined,
    client: Object.fromEntries(
      Object.entries({ context, state, forwardedProps }).filter(([, value]) => !isEmpty(value)),
    ),
    clientTools,
    knownSteps: new Set(messages.map(({ id }) => id)),
    answerTo: (wait) => (wait.kind === 'result' ? resultFor(wait, messages) : resumptionOf(wait, resume)),
  }
}

function isEmpty(value: unknown): boolean {
  return value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0)
}

function resultFor({ id, schema }: Wait, messages: readonly Message[]): Answer | undefined {
  const message = messages.findLast((one): one is ToolMessage => one.role === 'tool' && one.toolCallId === id)
  if (!message) return undefined
  if (message.error) return { output: message.error, isError: true }
  const content = contentOf(message.content)
  const parts = typeof content === 'string' ? [{ type: 'text', text: content } as const] : content
  const text = textOf(parts.filter((part) => part.type === 'text'))
  const files = parts.filter((part) => part.type !== 'text')
  // A result is always text here, so it is read as JSON only where the tool asks for something else.
  return {
    output: schema && schema.type !== 'string' ? jsonOr(text) : text,
    files: files.length > 0 ? files : undefined,
  }
}

function resumptionOf({ id, kind, background }: Wait, resume: readonly ResumeEntry[]): Answer | undefined {
  const at = resume.findIndex(({ interruptId }) => interruptId === id)
  const entry = resume[at]
  if (!entry) return undefined
  const cancelled = entry.status === 'cancelled'
  if (kind === 'question')
    return cancelled ? { output: 'The user did not answer.', isError: true } : { output: entry.payload }
  if (cancelled) return kind === 'approver' || background ? { withdrawn: true } : { approved: false }
  const { data } = Decision.safeParse(entry.payload)
  if (!data) throw invalidField(`resume[${at}].payload`, 'must be { approved: true or false, editedArgs?, reason? }')
  return { approved: data.approved, input: data.editedArgs, reason: data.reason }
}

function contentOf(content: string | readonly ContentPart[]): string | (TextPart | FileInput)[] {
  if (typeof content === 'string') return content
  if (content.length > MOST_PARTS) throw invalidField('messages', `a message may have at most ${MOST_PARTS} parts`)
  return content.map((part) => {
    if (part.type === 'text') return { type: 'text', text: part.text }
    const { type, value, mimeType: mediaType } = part.source
    if (type === 'file') throw invalidField('messages', "a file must come as data or a URL, not as a provider's handle")
    return { type: part.type === 'image' ? 'image' : 'file', mediaType, [type]: value }
  })
}

function jsonOr(text: string): unknown {
  try {
    return parseJson(text)
  } catch {
    return text
  }
}
