// Puts each step of a recording to an agent's model. No tool runs, and nothing is stored.

import { setMaxListeners } from 'node:events'
import { type Chain, extend, listOf } from '../../core/chain.js'
import type { Awaitable, ModelChoice } from '../../core/context.js'
import type { Offer } from '../../core/definition.js'
import { type ErrorCode, type Failure, failureOf, ToolyardError } from '../../core/errors.js'
import { withChanges } from '../../core/fold/index.js'
import { canonical, type JsonObject, nestsDeeperThan } from '../../core/json.js'
import { LIMITS } from '../../core/limits.js'
import type { Message } from '../../core/messages.js'
import type { Model, ReplyCall } from '../../core/model.js'
import { type RecordedReply, type RecordedStep, type Recording, recordedReply } from '../../core/recording.js'
import { EMPTY_THREAD, newRun } from '../../core/state.js'
import type { Ask } from '../../core/strategy.js'
import { addUsage, NO_USAGE, UNREPORTED, type Usage } from '../../core/usage.js'
import { unlessAborted } from '../../support/abort.js'
import type { Semaphore } from '../../support/semaphore.js'
import { checkInput } from '../admit.js'
import type { Dependencies } from '../dependencies.js'
import { requestFor } from '../model/request.js'
import { withinLimits, withRetries } from '../model/respond.js'
import { modelsFor, offerOf, type Parent, resolveUnder, type ThreadContext, type Turn } from '../resolve.js'

/** Every later request would fail in the same way. */
const FATAL: readonly ErrorCode[] = ['auth', 'quota', 'missing-package']

/** Whether two replies count as the same. `exact` is what the usual comparison says. */
export type Compare = (
  recorded: RecordedReply,
  replayed: RecordedReply,
  about: { readonly step: number; readonly messages: readonly Message[]; readonly exact: boolean },
) => Awaitable<boolean>

export interface ReplayedStep {
  readonly step: number
  readonly seq: number
  readonly same: boolean
  readonly model?: string
  readonly recorded: RecordedReply
  /** Absent if the request failed, or could not be built. That is a difference, and `error` says why. */
  readonly replayed?: RecordedReply
  readonly error?: Failure
  /** Calls to unknown tools, or with input that their schemas refuse. */
  readonly invalidCalls: number
  readonly elapsedMs: number
}

export interface ReplayResult {
  readonly same: boolean
  readonly differences: readonly ReplayedStep[]
  readonly steps: readonly ReplayedStep[]
  readonly usage: Usage
}

/** @internal */
export interface Replaying {
  /** Takes every step, in place of the agent's and its sub-agents' own. */
  readonly models?: ModelChoice
  readonly compare?: Compare
  /** One for each request under way. */
  readonly permits: Semaphore
  readonly signal?: AbortSignal
  includes?(step: RecordedStep): boolean
}

interface Situation {
  readonly step: RecordedStep
  readonly history: Chain<Message>
  readonly values: JsonObject
}

/** @internal */
export async function replayRecording(
  deps: Dependencies,
  recording: Recording,
  options: Replaying,
): Promise<ReplayResult> {
  const { permits, includes = () => true } = options
  const stopper = new AbortController()
  const stop = (reason: unknown): void => stopper.abort(reason)
  const { signal } = stopper
  // `AbortSignal.any` would leave something behind on the agent's signal for each recording.
  const sources = [deps.closing, ...(options.signal ? [options.signal] : [])]
  const onAbort = (): void => stop(sources.find(({ aborted }) => aborted)?.reason)
  for (const source of sources) source.throwIfAborted()
  for (const source of sources) source.addEventListener('abort', onAbort)
  setMaxListeners(0, signal)
  const replayer = new Replayer(withoutWrites(deps), recording, { ...options, signal })
  const running: Promise<unknown>[] = []
  try {
    for (const situation of situationsIn(recording)) {
      if (!includes(situation.step)) continue
      await permits.acquire({ signal })
      running.push(
        replayer
          .replay(situation)
          .catch(stop)
          .finally(() => permits.release()),
      )
    }
    const steps = (await Promise.all(running)) as ReplayedStep[]
    signal.throwIfAborted()
    const differences = steps.filter(({ same }) => !same)
    const usage = steps.reduce(
      (sum, { replayed }) => addUsage(sum, replayed && (replayed.usage ?? UNREPORTED)),
      NO_USAGE,
    )
    return { same: differences.length === 0, differences, steps, usage }
  } finally {
    for (const source of sources) source.removeEventListener('abort', onAbort)
  }
}

function* situationsIn({ steps }: Recording): Generator<Situation> {
  const histories: Chain<Message>[] = [undefined]
  let values: JsonObject = {}
  for (const step of steps) {
    const history = extend(histories[step.continues ?? 0], step.messages)
    histories.push(history)
    if (step.state) values = withChanges(values, step.state)
    yield { step, history, values }
  }
}

class Replayer {
  constructor(
    private readonly deps: Dependencies,
    private readonly recording: Recording,
    private readonly options: Replaying & { readonly signal: AbortSignal },
  ) {}

  async replay(situation: Situation): Promise<ReplayedStep> {
    const { step, seq, reply: recorded } = situation.step
    const { compare } = this.options
    const messages = listOf(situation.history)
    const asked = await this.#ask(situation, messages)
    const { replayed } = asked
    if (!replayed) return { step, seq, same: false, recorded, ...asked }
    const exact = callsOf(recorded) === callsOf(replayed)
    const same = compare ? await compare(recorded, replayed, { step, messages, exact }) : exact
    if (typeof same !== 'boolean') throw new ToolyardError('invalid-option', 'compare must return true or false.')
    // A placeholder need not fit the schema that the value did.
    return { step, seq, same, recorded, ...asked, ...(exact && this.recording.masked && { invalidCalls: 0 }) }
  }

  async #ask(
    { step, values }: Situation,
    history: readonly Message[],
  ): Promise<Omit<ReplayedStep, 'step' | 'seq' | 'same' | 'recorded'>> {
    const { deps, recording } = this
    const { signal } = this.options
    const context = { deps, thread: { id: recording.threadId, state: { ...EMPTY_THREAD, values } }, warn() {} }
    let model: Model | undefined
    let began = deps.clock.now()
    try {
      const turn = await this.#turnOf(context, step)
      model = (await modelsFor(context, turn.run, this.options.models ?? turn.definition.models))[0]
      const request = await requestFor(context, turn, this.#moveOf(step), history)
      const reply = await withRetries(
        { deps, signal },
        [model],
        () => false,
        async (asked) => {
          began = deps.clock.now()
          return withinLimits(
            await unlessAborted(asked.respond(request, { abortSignal: signal, onDelta() {} }), signal),
          )
        },
      )
      const elapsedMs = deps.clock.now() - began
      const checked = await Promise.all(reply.calls.map((call) => checkCall(deps, turn.offer, call)))
      const replayed = recordedReply({ ...reply, calls: checked.map(({ call }) => call) })
      return { model: model.id, replayed, invalidCalls: checked.filter(({ ok }) => !ok).length, elapsedMs }
    } catch (cause) {
      const error = failureOf(cause)
      if (signal.aborted || FATAL.includes(error.code)) throw cause
      return { model: model?.id, error, invalidCalls: 0, elapsedMs: deps.clock.now() - began }
    }
  }

  /** Finds who takes the step today, through the tools that led to its sub-agent. */
  async #turnOf(context: ThreadContext, { caller, first, via = [], speaker }: RecordedStep): Promise<Turn> {
    const run = { ...newRun('replay', this.recording.callers[caller] ?? {}), replies: first ? 0 : 1 }
    let parent: Parent | undefined
    for (const call of via) {
      const above = resolveUnder(context, { ...run, speaker: call.speaker }, parent)
      const child = (await offerOf(context, above)).tools.get(call.tool)?.agents?.[call.agent]
      if (!child) throw new ToolyardError('invalid-option', `No tool "${call.tool}" runs the agent "${call.agent}".`)
      parent = { child, policy: above.policy }
    }
    const resolved = resolveUnder(context, { ...run, speaker }, parent)
    return { ...resolved, offer: await offerOf(context, resolved) }
  }

  #moveOf({ prompt, aside, toolChoice, stepInstructions = -1 }: RecordedStep): Ask {
    return {
      type: 'ask',
      prompt,
      aside,
      toolChoice,
      instructions: () => this.recording.instructions[stepInstructions] ?? '',
    }
  }
}

/** The call as the journal would have it, with a near miss repaired. */
async function checkCall(deps: Dependencies, offer: Offer, call: ReplyCall): Promise<{ call: ReplyCall; ok: boolean }> {
  if (nestsDeeperThan(call.input, LIMITS.nesting)) return { call: { ...call, input: {} }, ok: false }
  const tool = offer.tools.get(call.name)
  if (!tool || call.malformed) return { call, ok: false }
  const { input, checked } = await checkInput(deps, tool, call.input)
  return { call: checked.ok ? { ...call, input } : call, ok: checked.ok }
}

/** The same for the same calls in any order. */
function callsOf({ calls }: RecordedReply): string {
  return calls
    .map(({ name, input, malformed }) => canonical([name, input, Boolean(malformed)]))
    .sort()
    .join()
}

/** Hooks may read artifacts and memory as they build a request. What they would write is dropped. */
function withoutWrites(deps: Dependencies): Dependencies {
  const ignore = async (): Promise<void> => {}
  return {
    ...deps,
    artifacts: (scope) => ({
      ...deps.artifacts(scope),
      save: async (name, data, { mediaType = 'text/plain' } = {}) => {
        return { name, version: 1, mediaType, size: Buffer.byteLength(data), createdAt: deps.clock.now() }
      },
      delete: ignore,
    }),
    memory: (scope) => ({
      ...deps.memory(scope),
      remember: async (text, options) => ({ id: 'replay', text, ...options, createdAt: deps.clock.now() }),
      forget: ignore,
    }),
  }
}
