// What comes from outside: messages, direct calls, and answers to calls.

import type { AnswerInput, MessageInput } from '../../core/accept.js'
import type { ParentTool } from '../../core/definition.js'
import { ToolyardError } from '../../core/errors.js'
import { joinGuards } from '../../core/guards.js'
import { type Json, sameJson } from '../../core/json.js'
import type { Message } from '../../core/messages.js'
import { type Call, newRun, rootRun } from '../../core/state.js'
import type { ChildOptions } from '../../core/tool.js'
import { copyOf, jsonFormOf } from '../../support/to-json.js'
import { checkInTime } from '../limits/timed.js'
import { MissingCode, type ResolvedRun, resolveRun, resolveTool, runContext, type ThreadContext } from '../resolve.js'
import { guardParts, guardSettlement } from './results.js'
import { blockReason, guardsOf, RunGuards } from './run-guards.js'
import { type GuardText, guardMessage, guardStrings } from './texts.js'

type Site = Pick<ThreadContext, 'deps' | 'thread'>

/** The guards of the agent, and of the member of its team who has the conversation. */
export function guardsOfMessage(site: Site, message: MessageInput): RunGuards | undefined {
  const { definition } = site.deps
  const { state } = site.thread
  const { speaker } = rootRun(state) ?? state
  const guards = joinGuards(
    speaker === undefined ? undefined : definition.team?.get(speaker)?.guards,
    definition.guards,
  )
  const caller = { ...message, owner: state.owner ?? message.owner }
  return guards && new RunGuards(site.deps, guards, runContext(site, newRun(message.runId, caller)))
}

/** Of the metadata, only `client` comes from a page. A direct call's one message is ours, and its input the user's. */
export async function guardInput(guards: RunGuards, given: MessageInput): Promise<MessageInput> {
  const { call, messages, metadata } = given
  const fromUser: GuardText = (text) => guards.input(text)
  const client = metadata?.client && (await guardStrings(metadata.client, fromUser))
  const message = client ? { ...given, metadata: { ...metadata, client } } : given
  if (!call) return { ...message, messages: await guardMessages(guards, messages) }
  return { ...message, call: { ...call, input: await guardStrings(call.input, fromUser) } }
}

/** The results in a history from elsewhere pass the result guard too. */
function guardMessages(guards: RunGuards, messages: readonly Message[]): Promise<Message[]> {
  const guardFor = (message: Message): GuardText =>
    message.role === 'tool'
      ? async (text) => guards.input(await guards.resultText(text, { id: message.callId, name: message.name }), 'tool')
      : (text) => guards.input(text, message.role)
  return Promise.all(messages.map((message) => guardMessage(message, guardFor(message))))
}

/** A sub-agent's own input guard takes its task as a user's message. */
export async function guardTask(site: Site, call: Call, tool: ParentTool, child: ChildOptions): Promise<ChildOptions> {
  const own = tool.agents?.[child.agent]?.guards
  if (!own) return child
  const guards = new RunGuards(site.deps, own, runContext(site, call.origin.run))
  return { ...child, messages: await guardMessages(guards, child.messages) }
}

/** Any process can take an answer, but only one that has a call's guards may store what the answer says. */
export async function resolveGuarded(site: Site, agent: string, call: Call): Promise<ResolvedRun | undefined> {
  const { deps } = site
  if (agent !== deps.agent) {
    if (!call.placement?.guarded) return undefined
    throw new ToolyardError('wrong-agent', `The call has guards, so only the agent "${agent}" can take this answer.`)
  }
  if (!call.placement?.guarded && !deps.definition.guards) return undefined
  return resolveRun({ ...site, warn() {} }, call.origin.run)
}

/** Rejects if the answer is blocked and another may be given in its place. */
export async function guardAnswerInput(
  site: Site,
  resolved: ResolvedRun,
  call: Call,
  answer: AnswerInput,
): Promise<AnswerInput> {
  const guards = guardsOf(site, resolved)
  if (!guards) return answer
  const fromUser: GuardText = (text) => guards.input(text)
  const unlessBlocked = async (text?: string) =>
    text && fromUser(text).catch((error: unknown) => void blockReason(error))
  if (answer.type === 'denial') return { ...answer, reason: await unlessBlocked(answer.reason) }
  if (answer.type === 'reconciliation') return { ...answer, note: await unlessBlocked(answer.note) }
  if (answer.type === 'approval') {
    if (answer.input === undefined || sameJson(answer.input, call.input)) return answer
    const edit = await guardStrings(answer.input, fromUser)
    const { tool } = await resolveTool({ ...site, warn() {} }, call).catch((error: unknown) => {
      if (!(error instanceof MissingCode)) throw error
      const message = `The edit cannot be put to the guards, as this process lacks the tool "${call.name}".`
      throw new ToolyardError('unavailable', message, { retryable: true })
    })
    const checked = await checkInTime(site.deps, tool.inputSchema, copyOf(edit))
    return { ...answer, input: (await guardCall(guards, call, edit, checked.ok ? checked.value : edit)).input }
  }

  const outcome = answer.isError ? 'error' : 'ok'
  const isClients = call.placement?.client !== undefined
  if (answer.type === 'result' && !isClients) {
    const said = { outcome, output: await guardStrings(answer.output, fromUser), files: answer.files } as const
    const { output = null, files } = await guardParts(guards, call, said)
    return { ...answer, output, files }
  }
  const given = { outcome, output: answer.output, files: answer.files } as const
  const passed = await guardSettlement(guards, call, given, isClients && call.placement?.delivery === 'direct')
  if (passed.error === undefined) return { ...answer, output: passed.output ?? null, files: passed.files }
  return { ...answer, output: passed.error, files: undefined, isError: true, withheld: passed }
}

/** The guard sees `value`, which is what would run. `input` is returned as it is, unless the guard replaces it. */
export async function guardCall(
  guards: RunGuards,
  { id, name }: Pick<Call, 'id' | 'name'>,
  input: Json,
  value: unknown,
): Promise<{ input: Json; asks: boolean }> {
  if (!guards.has('call')) return { input, asks: false }
  const shown = jsonFormOf(value, 'The input') ?? null
  const passed = await guards.call({ name, input: shown }, id)
  return sameJson(passed.input, shown) ? { ...passed, input } : passed
}
