import type { JsonObject } from '../../core/json.js'
import type { SchemaDialect } from '../../schema/simplify.js'
import type { ModelSettings } from '../settings.js'

/** All that differs between the providers that speak chat completions. */
export interface Preset {
  readonly baseURL?: string
  readonly baseURLVariable?: string
  readonly keyVariable: string
  readonly needsKey: boolean
  readonly style: 'openai' | 'azure'
  /** Whether the provider's name stands for any server, so that two of its models may have nothing in common. */
  readonly anyServer: boolean
  readonly toolName: RegExp
  readonly callId: RegExp
  readonly maxDescription: number
  readonly schemas: SchemaDialect
  /** Which values of `tool_choice` it honours. */
  readonly toolChoice: 'all' | 'all-unless-thinking' | 'auto'
  /** What becomes of reasoning fields in the history. `required` adds an empty one to a turn that has none. */
  readonly reasoning: 'echoed' | 'required' | 'dropped'
  /** Whether a user turn may follow a tool turn. */
  readonly userAfterTool: boolean
  /** Whether it takes only one system turn, at the start. The thread's are then added to the instructions. */
  readonly oneSystemTurn: boolean
  /** Whether the model refuses every file that is not text. */
  readonly textOnly: boolean
  /** Whether the model refuses a step whose calls have no thought signature. */
  readonly signedCalls: boolean
  /** Whether it may serve models that need OpenAI's Responses API. */
  readonly responses: boolean
  readonly documentPart: 'file' | 'document_url'
  /** Whether it takes a JSON Schema as `response_format` and still calls tools. */
  readonly responseFormat: boolean
  readonly maxTokensField: 'max_tokens' | 'max_completion_tokens'
  /** Added to a streamed request. */
  readonly streamFields: JsonObject
}

const COMMON = {
  needsKey: true,
  style: 'openai',
  anyServer: false,
  toolName: /^[\w-]{1,64}$/,
  callId: /^\S+$/,
  maxDescription: Number.POSITIVE_INFINITY,
  schemas: 'full',
  toolChoice: 'all',
  reasoning: 'echoed',
  userAfterTool: true,
  oneSystemTurn: true,
  textOnly: false,
  signedCalls: false,
  responses: false,
  documentPart: 'file',
  responseFormat: false,
  maxTokensField: 'max_tokens',
  streamFields: { stream_options: { include_usage: true } },
} as const

const OPENAI = {
  ...COMMON,
  callId: /^\S{1,40}$/,
  oneSystemTurn: false,
  responses: true,
  responseFormat: true,
  maxTokensField: 'max_completion_tokens',
} as const

const BY_PROVIDER: Record<string, Preset> = {
  'openai-compatible': {
    ...COMMON,
    baseURLVariable: 'OPENAI_BASE_URL',
    keyVariable: 'OPENAI_API_KEY',
    needsKey: false,
    anyServer: true,
    responses: true,
  },
  openai: {
    ...OPENAI,
    baseURL: 'https://api.openai.com/v1',
    baseURLVariable: 'OPENAI_BASE_URL',
    keyVariable: 'OPENAI_API_KEY',
  },
  azure: {
    ...OPENAI,
    baseURLVariable: 'AZURE_OPENAI_ENDPOINT',
    keyVariable: 'AZURE_OPENAI_API_KEY',
    style: 'azure',
    maxDescription: 1024,
  },
  deepseek: {
    ...COMMON,
    baseURL: 'https://api.deepseek.com',
    keyVariable: 'DEEPSEEK_API_KEY',
    toolChoice: 'all-unless-thinking',
    reasoning: 'required',
    oneSystemTurn: false,
  },
  zhipu: {
    ...COMMON,
    baseURL: 'https://open.bigmodel.cn/api/paas/v4',
    keyVariable: 'ZHIPU_API_KEY',
    toolChoice: 'auto',
    streamFields: { tool_stream: true },
  },
  minimax: { ...COMMON, baseURL: 'https://api.minimax.io/v1', keyVariable: 'MINIMAX_API_KEY', toolChoice: 'auto' },
  mistral: {
    ...COMMON,
    baseURL: 'https://api.mistral.ai/v1',
    keyVariable: 'MISTRAL_API_KEY',
    callId: /^[a-zA-Z\d]{9}$/,
    reasoning: 'dropped',
    userAfterTool: false,
    documentPart: 'document_url',
    streamFields: {},
  },
  ollama: {
    ...COMMON,
    baseURL: 'http://localhost:11434/v1',
    keyVariable: 'OLLAMA_API_KEY',
    needsKey: false,
    schemas: 'subset',
    toolChoice: 'auto',
  },
}

export const PRESETS: ReadonlyMap<string, Preset> = new Map(Object.entries(BY_PROVIDER))

const BEFORE_TOOL_STREAM = /^glm-(?:3|z1|4(?!\.[6-9]))/i
/** Not `deepseek-flash`: that alias moves to newer models, which may take images. */
const TEXT_ONLY = /(^|\/)deepseek-v4-(pro|flash)$/i
const BEFORE_SIGNATURES = /gemini-[12](?!\d)/i

/** Also after a gateway's prefix. Azure writes GPT-3.5 as `gpt-35`. */
const GPT_5_6_OR_LATER = /(^|\/)gpt-(5\.([6-9]|\d\d)|[6-9]|[12]\d)(?!\d)/i

/** While such a model reasons, it refuses `temperature` and `topP`, and tools on chat completions. */
export function reasonsByDefault({ name, providerOptions }: ModelSettings): boolean {
  return GPT_5_6_OR_LATER.test(name) && providerOptions?.reasoning_effort !== 'none'
}

export function presetForModel(preset: Preset, name: string): Preset {
  if (preset.streamFields.tool_stream && BEFORE_TOOL_STREAM.test(name)) return { ...preset, streamFields: {} }
  if (TEXT_ONLY.test(name)) return { ...preset, textOnly: true }
  if (!/gemini/i.test(name)) return preset
  // Gemini is often reached through a compatible server, and keeps its stricter rules there.
  const signedCalls = !BEFORE_SIGNATURES.test(name)
  if (!preset.anyServer) return { ...preset, signedCalls }
  return { ...preset, signedCalls, toolName: /^[a-zA-Z_][\w-]{0,63}$/, schemas: 'subset' }
}
