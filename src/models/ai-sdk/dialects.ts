import { isRecord, type JsonObject } from '../../core/json.js'
import type { SchemaDialect } from '../../schema/simplify.js'
import type { RequestSettings } from '../settings.js'
import { type ClaudeRules, claudeRules } from './claude.js'
import type { LanguageModel, Metadata } from './spec.js'

/** The rules of a provider that its AI SDK package leaves to the caller. */
export interface Dialect extends ClaudeRules {
  /** The keys under which the package reads provider options, its own first. */
  readonly namespaces: readonly string[]
  readonly defaultOptions?: JsonObject
  /** The prefix of its provider-defined tools' ids. Without one, any id is sent, and the provider decides. */
  readonly nativePrefix?: string
  readonly toolName: RegExp
  readonly callId: RegExp
  readonly schemas: SchemaDialect
  readonly maxTools: number
  /** Added to the declaration of every function tool. */
  readonly toolFields?: JsonObject
  readonly mediaTypes: RegExp
  /** The size limit of an image, in characters of base64. */
  readonly maxImageSize?: number
  /** A history with calls in it is refused unless the request defines tools. */
  readonly historyNeedsTools?: boolean
  readonly lacksChoiceNone?: boolean
  readonly userAfterTool: boolean
  /** The provider hosts models of several vendors, which cannot read each other's signatures. */
  readonly manyVendors?: boolean
  /** The package would send code that the provider ran back as a function call with no result. */
  readonly ranCodeAsText?: boolean
  /** The option that turns on a kind of thinking during which no call can be forced. */
  readonly thinkingOption?: string
  /** The first call of a turn is refused unless it has a thought signature. */
  readonly needsSignatures?: boolean
  /** When the package passes on a call's arguments as the model wrote them. Otherwise it may have parsed them. */
  readonly rawArguments?: 'always' | 'streamed'
  cacheMark?(lifetime: JsonObject): Metadata
}

const GENERIC: Dialect = {
  namespaces: [],
  toolName: /^[A-Za-z_][\w-]{0,63}$/,
  callId: /^[\w.:-]{1,64}$/,
  schemas: 'full',
  maxTools: 128,
  mediaTypes: /./,
  userAfterTool: true,
}

const ANTHROPIC: Dialect = {
  ...GENERIC,
  namespaces: ['anthropic'],
  nativePrefix: 'anthropic.',
  toolName: /^[\w-]{1,64}$/,
  callId: /^[\w-]{1,64}$/,
  maxTools: Number.POSITIVE_INFINITY,
  mediaTypes: /^(image\/(jpeg|png|gif|webp)|application\/pdf)$/,
  historyNeedsTools: true,
  rawArguments: 'streamed',
  thinkingOption: 'thinking',
  cacheMark: (lifetime) => ({ anthropic: { cacheControl: { type: 'ephemeral', ...lifetime } } }),
}

const BEDROCK: Dialect = {
  ...ANTHROPIC,
  namespaces: ['bedrock', 'amazonBedrock'],
  mediaTypes: /^(image\/(jpeg|png|gif|webp)|application\/(pdf|msword|vnd\.ms-excel|vnd\.openxml.*\.(document|sheet)))$/,
  lacksChoiceNone: true,
  manyVendors: true,
  thinkingOption: 'reasoningConfig',
  cacheMark: (lifetime) => ({ bedrock: { cachePoint: { type: 'default', ...lifetime } } }),
}

const GOOGLE: Dialect = {
  ...GENERIC,
  namespaces: ['google'],
  nativePrefix: 'google.',
  toolName: /^[A-Za-z_][\w.:-]{0,127}$/,
  schemas: 'subset',
  maxTools: 512,
  mediaTypes: /^(image\/|audio\/|video\/|text\/|application\/pdf$)/,
  ranCodeAsText: true,
}

const RESPONSES: Dialect = {
  ...GENERIC,
  namespaces: ['openai', 'azure'],
  // The journal holds the thread, so nothing may depend on items that the provider keeps only for a while.
  defaultOptions: { store: false },
  nativePrefix: 'openai.',
  toolName: /^[\w-]{1,64}$/,
  // This API is strict unless told otherwise, which makes every optional field required.
  toolFields: { strict: false },
  rawArguments: 'always',
  mediaTypes: /^(image\/(jpeg|png|gif|webp)|application\/pdf)$/,
  manyVendors: true,
}

const CLAUDE_IMAGE_SIZE = 5 * 1024 * 1024
/** An alias, such as `gemini-flash-latest`, counts as new. */
const GEMINI_3_OR_LATER = /gemini-(?![12](?!\d))/

/** Goes by the name that a package gives its models, such as `google.vertex.chat`. */
export function dialectOf({ provider, modelId }: Pick<LanguageModel, 'provider' | 'modelId'>): Dialect {
  const claude = modelId.includes('claude') && { ...claudeRules(modelId), maxImageSize: CLAUDE_IMAGE_SIZE }
  if (provider.includes('anthropic')) return { ...ANTHROPIC, ...claude }
  if (provider.includes('bedrock')) return { ...BEDROCK, ...claude, userAfterTool: !/llama|mistral/.test(modelId) }
  if (provider.startsWith('google')) {
    const namespaces = provider.startsWith('google.vertex') ? ['vertex', 'googleVertex', 'google'] : GOOGLE.namespaces
    return { ...GOOGLE, namespaces, needsSignatures: GEMINI_3_OR_LATER.test(modelId) }
  }
  if (/^(openai|azure)\.responses/.test(provider)) return RESPONSES
  return { ...GENERIC, ...claude, userAfterTool: !provider.startsWith('mistral') }
}

const EVERY_NAMESPACE = /^(anthropic|bedrock|amazonBedrock|google|vertex|googleVertex|openai|azure|gateway)$/

/** Options may be written by provider, as in the AI SDK, or flat, as for our own client. */
export function providerOptionsOf(dialect: Dialect, { providerOptions = {} }: RequestSettings): Metadata {
  const [own] = dialect.namespaces
  if (!own) return providerOptions as Metadata
  const entries = Object.entries(providerOptions)
  const flat = Object.fromEntries(entries.filter(([key]) => !EVERY_NAMESPACE.test(key)))
  const named = Object.fromEntries(entries.filter(([key]) => EVERY_NAMESPACE.test(key))) as Metadata
  const ours = { ...dialect.defaultOptions, ...flat }
  if (!Object.keys(ours).length) return named
  const key = dialect.namespaces.find((name) => name in named) ?? own
  return { ...named, [key]: { ...ours, ...named[key] } }
}

export function thinksWithBudget({ namespaces, thinkingOption = '' }: Dialect, options: Metadata): boolean {
  return namespaces.some((name) => {
    const thinking = options[name]?.[thinkingOption]
    return isRecord(thinking) && thinking.type === 'enabled'
  })
}

export function cacheMarkOf(dialect: Dialect, { promptCaching }: RequestSettings): Metadata | undefined {
  return promptCaching ? dialect.cacheMark?.(promptCaching === true ? {} : { ttl: promptCaching }) : undefined
}

export function mergeMetadata(earlier: Metadata | undefined, later: Metadata | undefined): Metadata | undefined {
  if (!earlier || !later) return earlier ?? later
  const merged = Object.entries(later).map(([provider, fields]) => {
    // A field that is empty at a block's end does not undo what came at its start.
    const given = Object.entries(fields ?? {}).filter(([, value]) => value !== null && value !== undefined)
    return [provider, { ...earlier[provider], ...Object.fromEntries(given) }]
  })
  return { ...earlier, ...Object.fromEntries(merged) }
}
