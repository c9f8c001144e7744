import { ToolyardError } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import type { Message } from '../../core/messages.js'
import type { Model, ModelDelta, ModelReply, ModelRequest, RespondOptions, ToolSpec } from '../../core/model.js'
import { addUsage, type Usage } from '../../core/usage.js'
import { copyError } from '../failures.js'
import { checkToolChoice } from '../tool-checks.js'
import { ToolNames } from './actions.js'
import { History } from './history.js'
import { ONLY_THOUGHT, type ParsedReply, ReplyParser } from './parser.js'
import { choiceInstruction, correctionFor, instructionsFor } from './prompt.js'

const NO_TOOLS: readonly ToolSpec[] = []
const QUOTED_TO_MODEL = 8000
const QUOTED_IN_ERROR = 300

/** Lets a model without function calling use tools, by describing them in the prompt and reading its text. */
export function textProtocol(model: Model): Model {
  const history = new History(model.id)

  async function respond(request: ModelRequest, { abortSignal, onDelta }: RespondOptions): Promise<ModelReply> {
    checkToolChoice(request)
    if (!request.tools.length && !request.messages.some(({ role }) => role === 'tool')) {
      return model.respond({ ...request, toolChoice: undefined }, { abortSignal, onDelta })
    }
    const instructions = instructionsFor(request)
    let messages = history.write(request.messages)
    let usage: Usage | undefined
    let askedTokens: number | undefined
    let reasoning = ''
    const forward = (delta: ModelDelta): void => {
      if (delta.type === 'reasoning') reasoning += delta.text
      onDelta(delta)
    }
    for (let corrections = 0; ; corrections++) {
      // The output schema is not sent either: a server that enforced it would stop the model from writing an action.
      const asked = { instructions, messages, tools: NO_TOOLS }
      const { reply, parsed } = await attempt(model, asked, request, { abortSignal, onDelta: forward }).catch(
        (error: unknown) => {
          throw withUsage(error, usage)
        },
      )
      usage = usage ? addUsage(usage, reply.usage) : reply.usage
      askedTokens ??= reply.usage?.inputTokens
      const { text, calls, problem } = parsed
      if (problem === undefined) {
        // The echo describes the raw reply, but the history keeps the parsed text, so the echo is dropped.
        const { echo: _, ...rest } = reply
        // The history keeps the first request and the last reply, and none of the corrections between them.
        const size = corrections > 0 && reply.usage && { contextTokens: (askedTokens ?? 0) + reply.usage.outputTokens }
        return { ...rest, text, calls, ...(reasoning && { reasoning }), ...(usage && { usage }), ...size }
      }
      if (corrections === LIMITS.corrections) throw withUsage(unreadable(model, problem, reply.text), usage)
      abortSignal.throwIfAborted()
      messages = [...messages, ...correction(reply.text, problem)]
    }
  }

  return {
    id: model.id,
    hasPrice: model.hasPrice,
    maxRetries: model.maxRetries,
    recordedSettings: model.recordedSettings,
    connectionHash: model.connectionHash,
    respond,
    close: model.close?.bind(model),
  }
}

async function attempt(
  model: Model,
  asked: ModelRequest,
  { tools, toolChoice = 'auto' }: ModelRequest,
  { abortSignal, onDelta }: RespondOptions,
): Promise<{ reply: ModelReply; parsed: ParsedReply }> {
  const names = new ToolNames(tools.map(({ name }) => name))
  const shown = { text: '', prose: '', thought: '', reasoning: '' }
  const show = (kind: keyof typeof shown, text: string): void => {
    if (!text) return
    if (kind === 'text' && !shown.text) endProse()
    shown[kind] += text
    onDelta({ type: kind === 'text' || kind === 'prose' ? 'text' : 'reasoning', text })
  }
  const endProse = (): void => {
    if (shown.prose) onDelta({ type: 'text', text: '\n\n' })
  }
  const showRest = (kind: keyof typeof shown, whole = ''): void => {
    if (whole.startsWith(shown[kind])) show(kind, whole.slice(shown[kind].length))
  }
  // Shown text cannot be taken back, so none is shown of an answer that may be refused.
  const mayAnswer = toolChoice === 'auto' || toolChoice === 'none'
  const live = new ReplyParser(names, (kind, text) => (mayAnswer || kind === 'thought') && show(kind, text))
  const forward = ({ type, text }: ModelDelta): void => {
    if (type === 'text') live.push(text)
    else if (type === 'reasoning') show(type, text)
  }
  const reply = await model.respond(asked, { abortSignal, onDelta: forward })
  const read = new ReplyParser(names).read(reply.text, reply.truncated)
  // Some servers take the tags out of the text by themselves.
  const found = reply.calls.length ? { ...read, calls: reply.calls, problem: undefined } : read
  const parsed = withinChoice(found, toolChoice)
  showRest('reasoning', reply.reasoning)
  showRest('thought', parsed.thought)
  if (parsed.problem === undefined) {
    showRest(shown.prose && !shown.text && parsed.text.startsWith(shown.prose) ? 'prose' : 'text', parsed.text)
    for (const [index, { name, input, malformed }] of parsed.calls.entries()) {
      onDelta({ type: 'call', index, name, text: malformed?.text ?? JSON.stringify(input) })
    }
  } else endProse()
  return { reply, parsed }
}

function withinChoice(parsed: ParsedReply, choice: NonNullable<ModelRequest['toolChoice']>): ParsedReply {
  const { calls, text, thought, problem } = parsed
  // Where no action may follow, as in ReAct's inner steps, a thought is the whole reply.
  if (choice === 'none' && problem === ONLY_THOUGHT && thought) return { text: thought, thought, calls: [] }
  if (problem !== undefined || choice === 'auto') return parsed
  if (choice === 'none' && (text || !calls.length)) return { ...parsed, calls: [] }
  const fits = choice !== 'none' && calls.every(({ name }) => choice === 'required' || name === choice.name)
  return fits && calls.length ? parsed : { ...parsed, problem: choiceInstruction(choice) }
}

function correction(reply: string, problem: string): Message[] {
  return [
    { role: 'assistant', content: reply.slice(0, QUOTED_TO_MODEL).trim() || '(nothing)' },
    { role: 'user', content: correctionFor(problem) },
  ]
}

/** Adds the usage of earlier tries to an error, because those tokens were billed too. */
function withUsage(error: unknown, usage: Usage | undefined): unknown {
  return usage && error instanceof ToolyardError ? copyError(error, { usage: addUsage(usage, error.usage) }) : error
}

function unreadable({ id }: Model, problem: string, reply: string): ToolyardError {
  const quoted = JSON.stringify(reply.slice(0, QUOTED_IN_ERROR))
  const message = `${id} gave no usable reply in ${LIMITS.corrections + 1} tries. It was told: ${problem} Its last reply began: ${quoted}`
  return new ToolyardError('bad-reply', message)
}
