import {
  type ClientCapabilities,
  type CreateMessageRequestParams,
  type InputRequest,
  inputRequired,
  inputResponse,
  isSpecType,
} from '@modelcontextprotocol/server'
import { isRecord } from '../../../core/json.js'
import { type Answer, questionFor, type Wait } from '../../../ui/waits.js'

const formOf = (name: string, field: object): object => ({
  type: 'object',
  properties: { [name]: field },
  required: [name],
})
const APPROVAL_FORM = formOf('approve', { type: 'boolean', title: 'Approve' })

/**
 * The elicitation or sampling request for a pending call, if the caller may answer it and the client supports that
 * request.
 */
export function requestFor(wait: Wait, { elicitation, sampling }: ClientCapabilities = {}): InputRequest | undefined {
  const { kind, prompt, schema } = wait
  if (kind !== 'approval' && kind !== 'question') return undefined
  if (isRecord(prompt) && isSpecType.CreateMessageRequestParams(prompt.sampling))
    return sampling && inputRequired.createMessage(prompt.sampling as CreateMessageRequestParams)
  // An empty capability means forms.
  if (!elicitation || (elicitation.url && !elicitation.form)) return undefined
  const form = isForm(wait) ? schema : formOf('answer', schema ?? { type: 'string' })
  const params = { message: questionFor(wait), requestedSchema: kind === 'approval' ? APPROVAL_FORM : form }
  return isSpecType.ElicitRequestFormParams(params) ? inputRequired.elicit(params) : undefined
}

/** Responses are keyed by the wait's id, so one can never count for another call. A dismissed form leaves it waiting. */
export function answerIn(responses: Record<string, unknown> | undefined, wait: Wait): Answer | 'dismissed' | undefined {
  const response = inputResponse(responses, wait.id)
  if (response.kind === 'sampling' && wait.kind === 'question') return { output: response.result }
  if (response.kind !== 'elicit') return undefined
  const { action, content = {} } = response
  if (action === 'cancel') return 'dismissed'
  if (wait.waitingFor === 'approval') return { approved: action === 'accept' && content.approve === true }
  if (action === 'decline') return { output: 'The user declined to answer.', isError: true }
  return { output: isForm(wait) ? content : content.answer }
}

const isForm = ({ schema }: Wait): boolean => schema?.type === 'object'
