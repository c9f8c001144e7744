// What a model writes: which pieces may stream, and what is kept of the whole reply.

import { ToolyardError } from '../../core/errors.js'
import type { Ending } from '../../core/events/run.js'
import type { OutputGuardContext } from '../../core/guards.js'
import { asText, type Json, sameJson } from '../../core/json.js'
import type { ModelReply, ProviderCall } from '../../core/model.js'
import { directCalls, type Run } from '../../core/state.js'
import { blockReason, type NamedCall, type RunGuards } from './run-guards.js'

type Kind = OutputGuardContext['kind']

export interface ReplyGuard {
  /** Where it is present, nothing of the reply streams before it is whole. */
  readonly text?: (text: string, isReasoning: boolean) => Promise<string>
  readonly providerCall?: (call: ProviderCall) => Promise<ProviderCall>
  /** A call guard may yet replace the arguments, so they are neither streamed nor traced. */
  readonly hidesArguments?: boolean
}

export function turnGuard(guards: RunGuards, kind: Kind): ReplyGuard {
  const text: ReplyGuard['text'] = (given, isReasoning) => guards.output(given, isReasoning ? 'reasoning' : kind)
  return {
    text: guards.has('output') ? text : undefined,
    providerCall: guards.has('result') ? (call) => guardProviderCall(guards, call) : undefined,
    hidesArguments: guards.has('call'),
  }
}

/** The model has read this result already, so the guard can only keep it out of the store. */
async function guardProviderCall(guards: RunGuards, call: ProviderCall): Promise<ProviderCall> {
  if (call.output === undefined) return call
  const output = await guards
    .result(call.output, { id: '', name: call.name }, call.isError ? 'error' : 'output')
    .catch((error: unknown) => `The result was withheld: ${blockReason(error)}`)
  return sameJson(output, call.output) ? call : { ...call, output }
}

/** A reply to a tool is recorded, and may become the tool's output. If it streams, the user reads it too. */
export function toolReplyGuard(guards: RunGuards, call: NamedCall, streams: boolean): ReplyGuard {
  if (!guards.has('result') && !(streams && guards.has('output'))) return {}
  return {
    async text(given, isReasoning) {
      const passed = await guards.resultText(given, call)
      return streams ? guards.output(passed, isReasoning ? 'reasoning' : 'aside') : passed
    },
  }
}

/** Blocked reasoning is dropped, and the answer stands. */
export async function guardReply(reply: ModelReply, guard: ReplyGuard): Promise<ModelReply> {
  const { text: guardText = async (text) => text, providerCall = async (call) => call } = guard
  const [text, reasoning, providerCalls] = await Promise.all([
    reply.text &&
      guardText(reply.text, false).catch((error: unknown) => {
        throw new ToolyardError('blocked', blockReason(error), { usage: reply.usage })
      }),
    reply.reasoning && guardText(reply.reasoning, true).catch((error: unknown) => void blockReason(error)),
    reply.providerCalls && Promise.all(reply.providerCalls.map(providerCall)),
  ])
  const sameCalls = providerCalls?.every((call, at) => call === reply.providerCalls?.[at]) ?? true
  if (text === reply.text && reasoning === reply.reasoning && sameCalls) return reply
  // The echo is the provider's own copy of the reply.
  return { ...reply, text, reasoning, providerCalls, echo: undefined }
}

export function withoutArguments(reply: ModelReply): ModelReply {
  return { ...reply, calls: reply.calls.map(({ name, wireId }) => ({ name, wireId, input: {} })) }
}

/** An answer that is JSON is guarded as its text, and stays JSON if the replacement is. */
export async function guardAnswer(guards: RunGuards, run: Run, answer: Json): Promise<Json> {
  const text = asText(answer)
  const passed = text && (await guards.output(text, run.parent ? 'aside' : 'answer'))
  if (passed === text) return answer
  try {
    return typeof answer === 'string' ? passed : JSON.parse(passed)
  } catch {
    return passed
  }
}

/** Guards an answer that a strategy made. A model's reply and a tool's direct output have been guarded already. */
export async function guardEnding(guards: RunGuards, run: Run, ending: Ending): Promise<Ending> {
  const last = run.steps?.last
  if (!guards.has('output') || (!run.fresh && directCalls(last))) return ending
  const { text, output } = ending
  const isReply = text === last?.text && !last?.aside
  try {
    return {
      ...ending,
      text: text === undefined || isReply ? text : asText(await guardAnswer(guards, run, text)),
      output: output === undefined ? output : await guardAnswer(guards, run, output),
    }
  } catch (error) {
    return { status: 'failed', error: { code: 'blocked', message: blockReason(error) } }
  }
}
