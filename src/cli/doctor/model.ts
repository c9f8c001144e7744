import { randomInt } from 'node:crypto'
import { type Failure, failureOf, ToolyardError } from '../../core/errors.js'
import { isRecord } from '../../core/json.js'
import { createAgent, type Model, type RunResult } from '../../index.js'
import { type ModelOption, resolveModel, settingsOf } from '../../models/resolve.js'
import { demoModel } from '../demo/demo-model.js'
import { type Check, failed, passed, type Section, TRY_TEXT, warning } from './checks.js'
import { checkOllamaContext } from './ollama.js'

/** What the model did, where a run's result does not say. */
interface Seen {
  replies: number
  streamed: boolean
  /** The server sent an error of its own, so it can be reached. */
  refused: boolean
}

const PATIENCE_MS = 120_000
const PROBE = 'get_locker_code'
const SERVER_FAILED = `Read the server's log. It may be overloaded, or unable to parse the model's calls. ${TRY_TEXT}`
const TASK = `Call the tool ${PROBE} for locker 7. Then tell me the code in one full sentence.`

export async function checkModel(option: ModelOption): Promise<Section> {
  if (option === demoModel) {
    const fix = "Set model in the config, or TOOLYARD_MODEL=provider:name and that provider's key variable."
    return { subject: 'Model', checks: [{ name: 'settings', status: 'failed', detail: 'No model is set.', fix }] }
  }
  try {
    const model = resolveModel(option)
    const code = String(randomInt(100_000, 1_000_000))
    const seen: Seen = { replies: 0, streamed: false, refused: false }
    const run = await roundTrip(watched(model, seen), code)
    const asText = isRecord(option) && option.toolProtocol === 'text'
    const checks = judge(run, seen, code, asText)
    const settings = settingsOf(option)
    if (settings?.provider === 'ollama' && seen.replies > 0) checks.push(await checkOllamaContext(settings))
    return { subject: `Model ${model.id}`, checks }
  } catch (error) {
    return { subject: 'Model', checks: [failed('settings', failureOf(error))] }
  }
}

function watched(model: Model, seen: Seen): Model {
  const respond: Model['respond'] = async (request, { abortSignal, onDelta }) => {
    let pieces = 0
    try {
      const reply = await model.respond(request, {
        abortSignal,
        onDelta(delta) {
          if (delta.type === 'text' && ++pieces > 1) seen.streamed = true
          onDelta(delta)
        },
      })
      seen.replies++
      return reply
    } catch (error) {
      seen.refused ||= error instanceof ToolyardError && error.providerStatus !== undefined
      throw error
    }
  }
  return { id: model.id, maxRetries: 0, respond, close: model.close?.bind(model) }
}

async function roundTrip(model: Model, code: string): Promise<RunResult> {
  const inputSchema = { type: 'object', properties: { locker: { type: 'integer' } }, required: ['locker'] }
  const probe = { description: "Gives a locker's code", inputSchema, execute: () => ({ code }) }
  const agent = createAgent({ model, tools: { [PROBE]: probe }, maxSteps: 4, summarise: false })
  const timer = setTimeout(() => agent.cancel('doctor').catch(() => {}), PATIENCE_MS)
  try {
    return await agent.generate(TASK, { threadId: 'doctor' })
  } finally {
    clearTimeout(timer)
    await agent.close()
  }
}

function judge(run: RunResult, { replies, streamed, refused }: Seen, code: string, asText: boolean): Check[] {
  const late: Failure = { code: 'timeout', message: `The round trip took more than ${PATIENCE_MS / 1000} seconds.` }
  const error = run.status === 'cancelled' ? late : run.error
  const reached = passed('reachable', 'the server answered')
  if (error && replies === 0) {
    if (error.code === 'invalid-option' || error.code === 'missing-package') return [failed('settings', error)]
    if (error.code === 'unavailable' && refused) return [reached, { ...failed('request', error), fix: SERVER_FAILED }]
    if (error.code === 'unavailable' || (error.code === 'timeout' && !refused)) return [failed('reachable', error)]
    const name = error.code === 'auth' || error.code === 'quota' ? 'key' : 'request'
    return [...(error.code === 'internal' ? [] : [reached]), failed(name, error)]
  }
  const checks = [reached, passed('key', 'the request was accepted')]
  const said = `The model said: ${JSON.stringify(run.text)}`
  if (!run.calls.some(({ outcome }) => outcome === 'ok')) {
    const detail = run.calls.length
      ? `The calls did not fit the tool: ${JSON.stringify(run.calls[0])}`
      : `No call came. ${said}`
    const servers = 'vLLM needs --enable-auto-tool-choice and --tool-call-parser, and llama.cpp needs --jinja.'
    const fix = asText || run.calls.length ? 'Use a more capable model.' : `${TRY_TEXT} ${servers}`
    return [...checks, { name: 'tool call', status: 'failed', detail, fix }]
  }
  checks.push(passed('tool call', 'the model called the test tool with valid input'))
  if (error) return [...checks, failed('result read', error)]
  const { inputTokens, outputTokens } = run.usage
  const unread = { detail: `The answer lacks the tool's result. ${said}`, fix: "Check the server's chat template." }
  return [
    ...checks,
    run.text.replace(/\D/g, '').includes(code)
      ? passed('result read', "the answer holds the tool's result")
      : { name: 'result read', status: 'failed', ...unread },
    streamed
      ? passed('streaming', 'the answer came in pieces')
      : warning('streaming', 'the answer came in one piece', 'Check model.stream, and any proxy that buffers replies.'),
    inputTokens + outputTokens > 0
      ? passed('usage', `${inputTokens} tokens in, ${outputTokens} out`)
      : warning('usage', 'no token counts came', 'Limit runs with maxSteps, since token counts cannot be relied on.'),
  ]
}
