import { dataScope } from '../core/artifacts.js'
import { listOf } from '../core/chain.js'
import { failureOf, ToolyardError } from '../core/errors.js'
import type { Actions, Draft } from '../core/events.js'
import { withChanges } from '../core/fold.js'
import type { JsonObject } from '../core/json.js'
import type { ModelReply } from '../core/model.js'
import { activeRun, type Call, openCall } from '../core/state.js'
import { type Callback, type ModelPrompt, Suspension, type ToolContext } from '../core/tool.js'
import { hideSecrets } from '../support/secrets.js'
import { copyOf, toJson } from '../support/to-json.js'
import type { OpenConfig } from './configure.js'
import type { Job } from './job.js'
import { type Located, runContext } from './locate.js'
import { type OnText, respondWithRetries } from './respond.js'

export interface OpenContext {
  readonly context: ToolContext
  /** The events for what the tool has changed, which commit with its outcome. */
  changes(): Draft[]
  actions(): Actions | undefined
}

/** The ports through which a tool reaches the runtime. */
export function openContext(job: Job, call: Call, located: Located, { config, secrets }: OpenConfig): OpenContext {
  const { run, definition } = located
  const { thread, ports } = job.desk
  let values: JsonObject | undefined
  let actions: Actions | undefined
  const caller = runContext(job.desk, run)
  const scope = dataScope(caller)
  const context: ToolContext = {
    ...caller,
    get state() {
      return copyOf(values ? withChanges(thread.state.values, values) : thread.state.values)
    },
    get messages() {
      return listOf(run.history)
    },
    toolCallId: call.id,
    idempotencyKey: call.id,
    abortSignal: job.signal,
    config,
    prompt: call.placement?.prompt,
    prepared: call.prepared && copyOf(call.prepared),
    callback: callbackOf(call, ports.publicUrl),
    emit(data) {
      if (job.signal.aborted) return
      job.desk.publish({
        type: 'call.progress',
        runId: run.id,
        callId: call.id,
        data: hideSecrets(toJson(data, 'The progress') ?? null, secrets),
      })
    },
    setState(changes) {
      values = { ...values, ...(toJson(changes, 'The session state') as JsonObject) }
    },
    skipSummary() {
      actions = { ...actions, skipSummary: true }
    },
    exitLoop() {
      actions = { ...actions, exitLoop: true }
    },
    handOver(agent) {
      if (!definition.team?.has(agent))
        throw new ToolyardError('invalid-input', `The agent's team has no member "${agent}".`)
      actions = { ...actions, handOver: agent }
    },
    get artifacts() {
      return ports.artifacts(scope)
    },
    get memory() {
      return ports.memory(scope)
    },
    searchMemory: (query, options) => ports.memory(scope).search(query, options),
    askModel: (prompt) => askModel(job, call, located, prompt),
    suspend: (options) => new Suspension(options),
    runChild: (options) => new Suspension(options, options),
  }
  return {
    context,
    actions: () => actions,
    changes: () => (values ? [{ type: 'state.changed', runId: run.id, values }] : []),
  }
}

function callbackOf({ id, placement }: Call, publicUrl: string | undefined): Callback | undefined {
  const token = placement?.token
  return token === undefined ? undefined : { id, token, url: publicUrl && `${publicUrl}/api/callbacks/${id}/${token}` }
}

async function askModel(job: Job, call: Call, { definition }: Located, prompt: ModelPrompt): Promise<ModelReply> {
  const { stream, models = definition.models, ...request } = prompt
  job.desk.resources.hold({ models, toolsets: [] })
  const { id: callId, runId, name } = call
  const relay: OnText = (piece) => job.desk.publish({ type: 'call.text', runId, callId, name, ...piece })
  const reply = await respondWithRetries(
    job,
    call.origin.run,
    models,
    { ...request, tools: [] },
    stream ? relay : undefined,
  ).catch((cause: unknown) => {
    const told = job.signal.aborted ? undefined : job.desk.definition.conceal?.(failureOf(cause))
    throw told ? new ToolyardError(told.code, told.message, { retryable: told.retryable, cause }) : cause
  })
  const { usage } = reply
  if (usage)
    void job.desk.write((state) =>
      activeRun(state, runId) || openCall(state, callId) ? [{ type: 'call.spent', runId, callId, usage }] : [],
    )
  return reply
}
