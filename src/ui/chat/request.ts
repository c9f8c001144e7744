import { z } from 'zod'
import { isRecord } from '../../core/json.js'
import type { TextPart } from '../../core/messages.js'
import { ClientTools, Id, MOST_PARTS } from '../../http/fields.js'
import { invalidField } from '../../http/problem.js'
import type { FileInput } from '../../support/files.js'
import type { TurnRequest } from '../turn.js'
import type { Answer, Wait } from '../waits.js'

/** The step that a part came from, which the client hands back with it. */
const StepMetadata = z.object({ toolyard: z.object({ step: z.string() }).optional() }).optional()

const Part = z.object({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional(),
  mediaType: z.string().optional(),
  filename: z.string().max(255).optional(),
  toolCallId: z.string().optional(),
  state: z.string().optional(),
  input: z.unknown().optional(),
  output: z.unknown().optional(),
  errorText: z.string().optional(),
  providerExecuted: z.boolean().optional(),
  approval: z.object({ approved: z.boolean().optional(), reason: z.string().max(10_000).optional() }).optional(),
  providerMetadata: StepMetadata,
  callProviderMetadata: StepMetadata,
})
export type Part = z.infer<typeof Part>

const Message = z.object({
  id: Id,
  role: z.enum(['system', 'user', 'assistant']),
  parts: z.array(Part),
  metadata: z.unknown().optional(),
})

export const ChatRequest = z.looseObject({
  id: Id,
  messages: z.array(Message),
  trigger: z.enum(['submit-message', 'regenerate-message']).optional(),
  messageId: z.string().optional(),
  tools: ClientTools.optional().describe('Tools that the client runs, beside those that the server declares'),
  withdraw: z
    .array(Id)
    .max(MOST_PARTS)
    .optional()
    .describe('The ids of calls whose requests for approval the user takes back'),
})
export type ChatRequest = z.infer<typeof ChatRequest>

/** A tool's question is shown as a call of its own, since the call that asks it has no result yet. */
export const partIdOf = ({ kind, id }: Wait): string => (kind === 'question' ? `${id}-question` : id)

/** A call that is asked about in a later step than its own has another part there. */
export const LATER_PART = /-asked-\d+$/

/** The message that the client adds the stream to, where it does not begin a new one. */
export function continuedIn({ messages, messageId }: ChatRequest): ChatRequest['messages'][number] | undefined {
  const message = messages.find(({ id }) => id === messageId) ?? messages.at(-1)
  return message?.role === 'assistant' ? message : undefined
}

export function turnRequestOf(request: ChatRequest): TurnRequest {
  const { id: _, messages, trigger, messageId, tools, withdraw, ...beside } = request
  const last = messages.findLast(({ role }) => role !== 'system')
  const parts = messages.flatMap((message) => (message.role === 'assistant' ? message.parts : []))
  const metadata = parts.map((part) => part.providerMetadata ?? part.callProviderMetadata)
  const isNew = last?.role === 'user' && !continuedIn(request)
  const isEdit = messageId === last?.id
  const intent = trigger === 'regenerate-message' ? 'regenerate' : isEdit ? 'edit' : undefined
  return {
    message: isNew ? { id: last.id, input: { role: 'user', content: contentOf(last.parts) }, intent } : undefined,
    client: { ...beside, ...(isRecord(last?.metadata) && last.metadata) },
    clientTools: tools,
    knownSteps: new Set(metadata.flatMap((stepMetadata) => stepMetadata?.toolyard?.step ?? [])),
    answerTo(wait) {
      if (withdraw?.includes(wait.callId)) return { withdrawn: true }
      const own = parts.filter(({ toolCallId }) => toolCallId?.replace(LATER_PART, '') === partIdOf(wait))
      // A background approval is asked for in several messages, and any of them may have the answer.
      const responded = wait.background && own.findLast(({ state }) => state === 'approval-responded')
      return answerIn(responded || own.at(-1), wait)
    },
  }
}

function answerIn(part: Part | undefined, { waitingFor }: Wait): Answer | undefined {
  if (waitingFor === 'approval') {
    if (part?.state !== 'approval-responded') return undefined
    return { approved: part.approval?.approved === true, reason: part.approval?.reason }
  }
  if (part?.state === 'output-error') return { output: part.errorText ?? 'The tool failed.', isError: true }
  return part?.state === 'output-available' ? { output: part.output } : undefined
}

function contentOf(parts: readonly Part[]): (TextPart | FileInput)[] {
  if (parts.length > MOST_PARTS) throw invalidField('messages', `a user's message may have at most ${MOST_PARTS} parts`)
  return parts.flatMap(({ type, text, url, mediaType, filename }): (TextPart | FileInput)[] => {
    if (type === 'file') return [{ type, url, mediaType: mediaType || undefined, name: filename }]
    return type === 'text' && text?.trim() ? [{ type, text }] : []
  })
}
