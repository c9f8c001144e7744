import { ToolyardError } from '../core/errors.js'
import { faultInHistory } from '../core/history/validity.js'
import { isRecord, type Json } from '../core/json.js'
import type { Model, ModelDelta, ModelReply, ModelRequest } from '../core/model.js'
import type { Usage } from '../core/usage.js'
import { unlessAborted } from '../support/abort.js'

/** Text, a whole reply, or an error that is thrown as it is. */
export type ScriptedReply =
  | string
  | Error
  | {
      readonly text?: string
      readonly reasoning?: string
      readonly calls?: readonly { readonly name: string; readonly input?: unknown }[]
      readonly usage?: Usage
    }

export type Script = readonly ScriptedReply[] | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>)

export interface ScriptedModel extends Model {
  /** Every request so far, oldest first. */
  readonly requests: readonly ModelRequest[]
}

/** A model that says what the script says, streaming it, and needs no network. */
export function scriptedModel(
  script: Script,
  { id = 'scripted:model', maxRetries = 0 }: { readonly id?: string; readonly maxRetries?: number } = {},
): ScriptedModel {
  if (typeof script !== 'function' && !Array.isArray(script)) {
    throw new ToolyardError('invalid-option', 'scriptedModel() takes a list of replies, or a function of the request')
  }
  let asked = 0

  async function nextReply(request: ModelRequest): Promise<ScriptedReply | undefined> {
    if (typeof script === 'function') return script(request)
    if (++asked <= script.length) return script[asked - 1]
    throw new ToolyardError(
      'bad-request',
      `The script ran out: it has ${script.length} replies, and this is request ${asked}`,
    )
  }

  return playing(async (request) => replyOf(await nextReply(request)), { id, maxRetries })
}

/** @internal Streams each reply, and refuses a history that a provider would. */
export function playing(
  replyTo: (request: ModelRequest) => Promise<ModelReply>,
  { id, maxRetries }: Pick<Model, 'id' | 'maxRetries'>,
): ScriptedModel {
  const requests: ModelRequest[] = []
  return {
    id,
    maxRetries,
    requests,
    async respond(live, { abortSignal, onDelta }) {
      abortSignal.throwIfAborted()
      // The runtime goes on appending to its list of messages.
      const request = { ...live, messages: [...live.messages] }
      requests.push(request)
      const fault = faultInHistory(request.messages)
      if (fault) throw new ToolyardError('bad-request', `A provider would refuse this history: ${fault}`)
      const reply = await unlessAborted(replyTo(request), abortSignal)
      for (const delta of deltasOf(reply)) {
        onDelta(delta)
        await undefined
        abortSignal.throwIfAborted()
      }
      return reply
    },
  }
}

function replyOf(scripted: ScriptedReply | undefined): ModelReply {
  if (scripted instanceof Error) throw scripted
  if (typeof scripted === 'string') return { text: scripted, calls: [] }
  if (!scripted || !isRecord(scripted as unknown)) {
    throw new ToolyardError('bad-reply', 'A scripted reply is a string, an Error or { text, reasoning, calls, usage }')
  }
  const { text = '', reasoning, calls = [], usage } = scripted
  return {
    text,
    // Through JSON as on the wire, so that a tool cannot change the script.
    calls: calls.map(({ name, input = {} }) => ({ name, input: JSON.parse(JSON.stringify(input)) as Json })),
    ...(reasoning && { reasoning }),
    ...(usage && { usage }),
  }
}

function* deltasOf(reply: ModelReply): Generator<ModelDelta> {
  for (const text of pieces(reply.reasoning ?? '')) yield { type: 'reasoning', text }
  for (const text of pieces(reply.text)) yield { type: 'text', text }
  for (const [index, { name, input }] of reply.calls.entries()) {
    for (const text of pieces(JSON.stringify(input))) yield { type: 'call', index, name, text }
  }
}

/** A few characters each, or more where the text is long, so that a huge reply stays quick. */
function pieces(text: string): string[] {
  return text.match(new RegExp(`.{1,${Math.max(8, Math.ceil(text.length / 256))}}`, 'gsu')) ?? []
}
