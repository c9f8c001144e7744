import type { RunContext } from '../../core/context.js'
import { ToolyardError } from '../../core/errors.js'
import {
  Block,
  type GuardedCall,
  type Guards,
  type InputGuardContext,
  type OutputGuardContext,
  type ResultGuardContext,
} from '../../core/guards.js'
import { asText, isRecord, type Json } from '../../core/json.js'
import type { Call } from '../../core/state.js'
import { copyOf, toJson } from '../../support/to-json.js'
import type { Dependencies } from '../dependencies.js'
import { TimeLimit, timed } from '../limits/timed.js'
import { type ResolvedRun, runContext, type ThreadContext } from '../resolve.js'

type GuardName = Exclude<keyof Guards, 'timeoutMs'>

export type NamedCall = Pick<Call, 'id' | 'name'>

/** A guard's mistake, described without the value that it was given. */
class WrongAnswer extends Error {}

export function guardsOf(
  context: Pick<ThreadContext, 'deps' | 'thread'>,
  { run, policy }: Pick<ResolvedRun, 'run' | 'policy'>,
): RunGuards | undefined {
  return policy.guards && new RunGuards(context.deps, policy.guards, runContext(context, run))
}

export function isBlocked(error: unknown): error is ToolyardError {
  return error instanceof ToolyardError && error.code === 'blocked'
}

/** The reason, if a guard blocked. Any other error is thrown on. */
export function blockReason(error: unknown): string {
  if (isBlocked(error)) return error.message
  throw error
}

/** Puts a value to each guard of a run in turn. A method resolves to what may pass, or rejects with `blocked`. */
export class RunGuards {
  readonly #deps: Dependencies
  readonly #guards: readonly Guards[]
  readonly #context: RunContext

  constructor(deps: Dependencies, guards: readonly Guards[], context: RunContext) {
    this.#deps = deps
    this.#guards = guards
    this.#context = context
  }

  has(name: GuardName): boolean {
    return this.#guards.some((guards) => guards[name])
  }

  input(text: string, role: InputGuardContext['role'] = 'user'): Promise<string> {
    const context = { ...this.#context, role }
    return this.#pass('input', text, async (guards, given) => textIn(await guards.input?.(given, context), given))
  }

  output(text: string, kind: OutputGuardContext['kind']): Promise<string> {
    const context = { ...this.#context, kind }
    return this.#pass('output', text, async (guards, given) => textIn(await guards.output?.(given, context), given))
  }

  result(output: Json, { id, name }: NamedCall, kind: ResultGuardContext['kind']): Promise<Json> {
    const context = { ...this.#context, toolCallId: id, toolName: name, kind }
    return this.#pass('result', output, async (guards, value) => {
      // A guard may delete a field in place, and return nothing.
      const given = copyOf(value)
      const answer = await guards.result?.(given, context)
      return answer instanceof Block ? answer : (toJson(answer === undefined ? given : answer, 'It') ?? null)
    })
  }

  async resultText(text: string, call: NamedCall, kind: 'error' | 'text' = 'text'): Promise<string> {
    return asText(await this.result(text, call, kind))
  }

  async call({ name, input }: GuardedCall, toolCallId: string): Promise<{ input: Json; asks: boolean }> {
    const context = { ...this.#context, toolCallId }
    let asks = false
    const passed = await this.#pass('call', input, async (guards, value) => {
      const given = { name, input: copyOf(value) }
      const answer = (await guards.call?.(given, context)) ?? given
      if (answer instanceof Block) return answer
      asks ||= answer === 'ask'
      const call: unknown = answer === 'ask' ? given : answer
      if (!isRecord(call) || call.input === undefined || (call.name ?? name) !== name)
        throw new WrongAnswer("must return nothing, 'ask', { input } or block()")
      return toJson(call.input, 'It') ?? null
    })
    return { input: passed, asks }
  }

  async #pass<Value>(
    name: GuardName,
    given: Value,
    ask: (guards: Guards, value: Value) => Promise<Value | Block>,
  ): Promise<Value> {
    let value = given
    for (const guards of this.#guards) {
      if (!guards[name]) continue
      let answer: Value | Block
      try {
        answer = await timed(this.#deps, `The ${name} guard`, () => ask(guards, value), guards.timeoutMs)
      } catch (error) {
        this.#deps.onError(new ToolyardError('blocked', describeFault(name, error)))
        answer = new Block(`The ${name} guard failed.`)
      }
      if (answer instanceof Block) throw new ToolyardError('blocked', answer.reason)
      value = answer
    }
    return value
  }
}

function textIn(answer: unknown, given: string): string | Block {
  if (answer === undefined || answer === null) return given
  if (typeof answer === 'string') return toJson(answer, 'It') as string
  if (answer instanceof Block) return answer
  throw new WrongAnswer('must return nothing, a string or block()')
}

/** An exception's message may quote what the guard was given, so only its class is reported. */
function describeFault(name: GuardName, error: unknown): string {
  if (error instanceof TimeLimit) return error.message
  if (error instanceof WrongAnswer) return `The ${name} guard ${error.message}.`
  const kind = error instanceof Error ? error.constructor.name : typeof error
  return `The ${name} guard threw (${kind}). Its message is left out, as it may quote what was guarded.`
}
