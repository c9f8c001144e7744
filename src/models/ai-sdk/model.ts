import type { Model, ModelReply, ModelRequest, RespondOptions } from '../../core/model.js'
import { digestOf } from '../../support/digest.js'
import { badReply, tooLarge } from '../failures.js'
import { publicError } from '../public-error.js'
import { type RequestSettings, recordedSettings } from '../settings.js'
import { timeLimitsOf } from '../time-limits.js'
import { unlessRounded } from './calls.js'
import { withoutStaleThinking } from './claude.js'
import { cacheMarkOf, dialectOf, providerOptionsOf } from './dialects.js'
import { pausedTurn } from './echo.js'
import { checkPromptedChoice, messagesFor, Offers } from './offer.js'
import { type Target, writePrompt } from './prompt.js'
import type { ModelSource } from './providers.js'
import { ReplyBuilder } from './reply.js'
import { checkWarnings, sdkFailure } from './sdk-failures.js'
import type { Finish, Generated, LanguageModel, PromptMessage, Streamed } from './spec.js'
import { withinLimits } from './transport.js'

const MOST_PAUSES = 5

/** A model behind the AI SDK's provider specification. */
export function sdkModel(source: ModelSource, settings: RequestSettings): Model {
  const { id } = source
  const { stream = true, temperature, topP, maxOutputTokens, headers } = settings
  const limits = timeLimitsOf(settings)
  let offers: Offers | undefined

  async function attempt(request: ModelRequest, options: RespondOptions): Promise<ModelReply> {
    const model = await source.load()
    return withinLimits(limits, options.abortSignal, async (abortSignal, onActivity, longNumbers) => {
      const target = await targetOf(model, id, settings)
      const { dialect } = target
      offers ??= new Offers(dialect, settings)
      const offer = offers.for(request)
      const { names, tools, toolChoice } = offer
      const providerOptions = providerOptionsOf(dialect, settings)
      const written = writePrompt(request.instructions ?? '', messagesFor(request, offer), names, target)
      const { prompt, thinkingMetadata } = dialect.bindsThinking
        ? withoutStaleThinking(written, offer)
        : { prompt: written }
      const call = {
        tools,
        toolChoice,
        ...(!dialect.lacksSampling && { temperature, topP }),
        maxOutputTokens,
        headers,
        providerOptions,
        abortSignal,
      }
      const builder = new ReplyBuilder(names, options.onDelta, thinkingMetadata)
      const read = async (turns: readonly PromptMessage[]): Promise<Finish> => {
        const options = { ...call, prompt: turns } as never
        return stream
          ? readStream((await model.doStream(options)) as Streamed, builder, abortSignal, onActivity)
          : readWhole((await model.doGenerate(options)) as Generated, builder, abortSignal)
      }
      let finish = await read(prompt)
      for (let pauses = 1, soFar = builder.end(finish); soFar; pauses++, soFar = builder.end(finish)) {
        if (pauses > MOST_PAUSES) throw tooLarge(`The provider paused one reply more than ${MOST_PAUSES} times.`)
        // The model has already made the forced call. Keeping `toolChoice` would force another.
        if (toolChoice?.type !== 'none') call.toolChoice = undefined
        finish = await read([...prompt, pausedTurn(soFar, dialect, model.specificationVersion)])
      }
      const reply = builder.build(finish)
      checkPromptedChoice(reply, offer)
      if (dialect.rawArguments === 'always' || (dialect.rawArguments === 'streamed' && stream)) return reply
      return { ...reply, calls: reply.calls.map((call) => unlessRounded(call, longNumbers())) }
    })
  }

  async function respond(request: ModelRequest, options: RespondOptions): Promise<ModelReply> {
    try {
      return await attempt(request, options)
    } catch (error) {
      options.abortSignal.throwIfAborted()
      const secrets = [...source.secrets(), ...Object.values(headers ?? {})]
      const tokens = secrets.map((secret) => secret.replace(/^(Bearer|Basic) +/i, ''))
      throw publicError(sdkFailure(error), id, [...secrets, ...tokens])
    }
  }

  return {
    id,
    maxRetries: settings.maxRetries,
    recordedSettings: recordedSettings(settings),
    connectionHash: digestOf(source.address, source.secrets(), headers),
    respond,
  }
}

async function targetOf(model: LanguageModel, id: string, settings: RequestSettings): Promise<Target> {
  const dialect = dialectOf(model)
  const provider = id.slice(0, id.indexOf(':') + 1)
  return {
    dialect,
    files: {
      version: model.specificationVersion,
      mediaTypes: dialect.mediaTypes,
      maxImageSize: dialect.maxImageSize,
      urls: (await model.supportedUrls) ?? {},
    },
    cacheMark: cacheMarkOf(dialect, settings),
    // Vertex serves both Claude and Gemini.
    isOwn: (other = '') =>
      dialect.manyVendors
        ? other === id
        : other.startsWith(provider) && other.includes('claude') === id.includes('claude'),
  }
}

async function readStream(
  { stream }: Streamed,
  builder: ReplyBuilder,
  signal: AbortSignal,
  onActivity: () => void,
): Promise<Finish> {
  const reader = stream.getReader()
  signal.addEventListener('abort', () => reader.cancel().catch(() => {}))
  for (;;) {
    const { done, value: part } = await reader.read()
    signal.throwIfAborted()
    onActivity()
    if (done) break
    if (part.type !== 'finish') builder.add(part)
    else if (!wasCutOff(part)) return part
  }
  throw badReply('The stream ended before the reply was complete.')
}

/** Packages add a `finish` part to a stream that was cut off. Older ones give it no reason. */
function wasCutOff({ finishReason: { unified, raw } = {} }: Finish): boolean {
  return !raw && (unified === 'other' || unified === 'interrupted')
}

function readWhole(generated: Generated, builder: ReplyBuilder, signal: AbortSignal): Finish {
  signal.throwIfAborted()
  checkWarnings(generated.warnings)
  if (!generated.content.length && !generated.finishReason?.raw && generated.finishReason?.unified === 'other') {
    throw badReply('The response holds no reply.')
  }
  for (const part of generated.content) builder.add(part)
  return generated
}
