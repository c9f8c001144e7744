import { listOf } from '../core/chain.js'
import { failureOf, ToolyardError } from '../core/errors.js'
import type { Actions } from '../core/events/call.js'
import type { Draft } from '../core/events/index.js'
import { withChanges } from '../core/fold/index.js'
import type { Json, JsonObject } from '../core/json.js'
import type { Message } from '../core/messages.js'
import type { Model, ModelReply } from '../core/model.js'
import { activeRun, type Call, openCall } from '../core/state.js'
import { type Artifacts, type DataScope, dataScope } from '../core/store/artifacts.js'
import type { Memory } from '../core/store/memory.js'
import { type Callback, type ModelPrompt, Suspension, type ToolContext } from '../core/tool.js'
import { hideSecrets } from '../support/secrets.js'
import { copyOf, toJson } from '../support/to-json.js'
import type { OpenConfig } from './configure.js'
import type { Job } from './job.js'
import { type Located, runContext } from './locate.js'
import { patient } from './outage.js'
import { respond, warningsOf, withRetries } from './respond.js'

/** One attempt's terms, and what its tool has asked for so far. That commits with the outcome. */
export interface Workspace extends Located, OpenConfig {
  readonly job: Job
  readonly call: Call
  values?: JsonObject
  actions?: Actions
  /** The tool's own code has returned a success, whatever a wrapper makes of it. */
  tookEffect?: boolean
}

export function changesIn({ run, values }: Workspace): Draft[] {
  return values ? [{ type: 'state.changed', runId: run.id, values }] : []
}

/** Not a private field, which a getter could not reach through a proxy or an object that inherits from the context. */
const WORK = Symbol('work')

/** The ports through which a tool reaches the runtime. Each is an own property, so a tool may spread or destructure it. */
export class CallContext implements ToolContext {
  readonly threadId: string
  readonly runId: string
  readonly owner: string | undefined
  readonly permissions: readonly string[]
  readonly metadata: JsonObject
  readonly toolCallId: string
  readonly idempotencyKey: string
  readonly config: JsonObject
  readonly prompt: string | undefined
  readonly prepared: Json | undefined
  readonly callback: Callback | undefined
  declare readonly [WORK]: Workspace

  constructor(work: Workspace) {
    const { job, call, run } = work
    const caller = runContext(job.desk, run)
    Object.defineProperty(this, WORK, { value: work, configurable: true })
    this.threadId = caller.threadId
    this.runId = caller.runId
    this.owner = caller.owner
    this.permissions = caller.permissions
    this.metadata = caller.metadata
    this.toolCallId = call.id
    this.idempotencyKey = call.id
    this.config = work.config
    this.prompt = call.placement?.prompt
    this.prepared = call.prepared && copyOf(call.prepared)
    this.callback = callbackOf(call, job.desk.ports.publicUrl)
    Object.defineProperties(this, GETTERS)
  }

  get state(): JsonObject {
    const { job, values } = this[WORK]
    const stored = job.desk.thread.state.values
    return copyOf(values ? withChanges(stored, values) : stored)
  }

  get messages(): readonly Message[] {
    return listOf(this[WORK].run.history)
  }

  get abortSignal(): AbortSignal {
    return this[WORK].job.signal
  }

  get artifacts(): Artifacts {
    const { job } = this[WORK]
    return patient(job, job.desk.ports.artifacts(scopeOf(this[WORK])))
  }

  get memory(): Memory {
    const { job } = this[WORK]
    return patient(job, job.desk.ports.memory(scopeOf(this[WORK])))
  }

  readonly emit = (progress: unknown): void => {
    const { job, run, call, secrets } = this[WORK]
    if (job.aborted) return
    const data = hideSecrets(toJson(progress, 'The progress') ?? null, secrets)
    job.desk.publish({ type: 'call.progress', runId: run.id, callId: call.id, data })
  }

  readonly setState = (changes: JsonObject): void => {
    this[WORK].values = { ...this[WORK].values, ...(toJson(changes, 'The session state') as JsonObject) }
  }

  readonly handOver = (agent: string): void => {
    if (!this[WORK].definition.team?.has(agent))
      throw new ToolyardError('invalid-input', `The agent's team has no member "${agent}".`)
    this.#ask({ handOver: agent })
  }

  readonly tookEffect = (): void => {
    this[WORK].tookEffect = true
  }

  readonly skipSummarization = (): void => this.#ask({ skipSummarization: true })
  readonly exitLoop = (): void => this.#ask({ exitLoop: true })
  readonly searchMemory: Memory['search'] = (query, options) => this.memory.search(query, options)
  readonly askModel = (prompt: ModelPrompt): Promise<ModelReply> => askModel(this[WORK], prompt)
  readonly suspend = suspend
  readonly runChild = runChild

  #ask(actions: Actions): void {
    this[WORK].actions = { ...this[WORK].actions, ...actions }
  }
}

/** All contexts share these. Getters made afresh in an object literal would cost each call 2 KB. */
const GETTERS: PropertyDescriptorMap = Object.fromEntries(
  Object.entries(Object.getOwnPropertyDescriptors(CallContext.prototype))
    .filter(([, { get }]) => get)
    .map(([name, descriptor]) => [name, { ...descriptor, enumerable: true }]),
)

const suspend: ToolContext['suspend'] = (options) => new Suspension(options)
const runChild: ToolContext['runChild'] = (options) => new Suspension(options, options)

function scopeOf({ job, run }: Workspace): DataScope {
  return dataScope(runContext(job.desk, run))
}

function callbackOf({ id, placement }: Call, publicUrl: string | undefined): Callback | undefined {
  const token = placement?.token
  return token === undefined ? undefined : { id, token, url: publicUrl && `${publicUrl}/api/callbacks/${id}/${token}` }
}

async function askModel({ job, call, definition }: Workspace, prompt: ModelPrompt): Promise<ModelReply> {
  const { stream, models = definition.models, ...request } = prompt
  job.desk.resources.hold({ models, toolsets: [] })
  const { id: callId, runId, name } = call
  const { run } = call.origin
  const ask = (model: Model, attempt: number): Promise<ModelReply> => {
    let offset = 0
    return respond(job, { run, model, request: { ...request, tools: [] } }, ({ type, text }) => {
      if (!stream || type !== 'text' || !text) return
      job.desk.publish({ type: 'call.text', runId, callId, name, attempt, offset, text })
      offset += text.length
    })
  }
  const reply = await withRetries(job, models, () => false, ask).catch((cause: unknown) => {
    const told = job.aborted ? undefined : job.desk.definition.conceal?.(failureOf(cause))
    throw told ? new ToolyardError(told.code, told.message, { retryable: told.retryable, cause }) : cause
  })
  for (const warning of warningsOf(reply)) job.desk.warn(runId, { ...warning, message: `${name}: ${warning.message}` })
  const { usage } = reply
  if (usage)
    void job.desk.write((state) =>
      activeRun(state, runId) || openCall(state, callId) ? [{ type: 'call.spent', runId, callId, usage }] : [],
    )
  return reply
}
