import { loadOptional, type Need } from '../../support/optional-package.js'
import { proxiesInEnvironment } from '../../support/proxies.js'
import { invalidOption, type ModelSettings } from '../settings.js'
import type { LanguageModel } from './spec.js'
import { fetchThrough } from './transport.js'

/** Where the adapter gets its model. */
export interface ModelSource {
  /** `provider:name`. */
  readonly id: string
  /** Whatever is known to decide where its requests go. */
  readonly address: unknown
  load(): Promise<LanguageModel>
  /** What no error may show. */
  secrets(): readonly string[]
}

interface Connection {
  readonly apiKey: string
  readonly baseURL: string | undefined
  readonly fetch: typeof fetch
}

interface Provider {
  readonly install: string
  readonly keyVariables: readonly string[]
  /** With all of these set, the package signs in by the cloud's own means and needs no key. */
  readonly cloudVariables?: readonly string[]
  /** Without a `baseURL`, one of these must say where the service is. */
  readonly addressVariables?: readonly string[]
  create(connection: Connection, name: string, need: Need): Promise<LanguageModel>
}

/** The current majors need Node 22. */
function release(name: string, currentMajor: number): string {
  return `${name}@${Number.parseInt(process.versions.node, 10) >= 22 ? currentMajor : currentMajor - 1}`
}

export const SDK_PROVIDERS: ReadonlyMap<string, Provider> = new Map(
  Object.entries<Provider>({
    'openai-responses': {
      install: release('@ai-sdk/openai', 4),
      keyVariables: ['OPENAI_API_KEY'],
      create: async (connection, name, need) =>
        (await loadOptional('@ai-sdk/openai', need)).createOpenAI(connection).responses(name),
    },
    anthropic: {
      install: release('@ai-sdk/anthropic', 4),
      keyVariables: ['ANTHROPIC_API_KEY'],
      create: async (connection, name, need) =>
        (await loadOptional('@ai-sdk/anthropic', need)).createAnthropic(connection)(name),
    },
    google: {
      install: release('@ai-sdk/google', 4),
      keyVariables: ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY'],
      create: async (connection, name, need) =>
        (await loadOptional('@ai-sdk/google', need)).createGoogleGenerativeAI(connection)(name),
    },
    vertex: {
      install: release('@ai-sdk/google-vertex', 5),
      keyVariables: ['GOOGLE_VERTEX_API_KEY'],
      cloudVariables: ['GOOGLE_VERTEX_PROJECT', 'GOOGLE_VERTEX_LOCATION'],
      async create(connection, name, need) {
        if (!name.startsWith('claude-'))
          return (await loadOptional('@ai-sdk/google-vertex', need)).createVertex(connection)(name)
        // Claude on Vertex takes no API key, so a key is used as an access token.
        const { apiKey, ...rest } = connection
        const { createVertexAnthropic } = await loadOptional('@ai-sdk/google-vertex/anthropic', need)
        return createVertexAnthropic({ ...rest, ...(apiKey && { generateAuthToken: async () => apiKey }) })(name)
      },
    },
    bedrock: {
      install: release('@ai-sdk/amazon-bedrock', 5),
      keyVariables: ['AWS_BEARER_TOKEN_BEDROCK'],
      cloudVariables: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_REGION'],
      addressVariables: ['AWS_REGION', 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME'],
      create: async (connection, name, need) =>
        (await loadOptional('@ai-sdk/amazon-bedrock', need)).createAmazonBedrock(connection)(name),
    },
  }),
)

const CLOUD_SECRETS = ['AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN']

const inEnvironment = (variable: string): string => process.env[variable]?.trim() ?? ''

/** Checks the settings now, and loads the provider's package when the model is first asked. */
export function packagedSource(providerName: string, provider: Provider, settings: ModelSettings): ModelSource {
  if (settings.apiVersion) throw invalidOption('model.apiVersion', "is only for the provider 'azure'")
  const apiKey = keyOf(provider, settings)
  const connection = { apiKey, baseURL: addressOf(provider, settings), fetch: fetchThrough(proxiesInEnvironment()) }
  const need = { purpose: `The provider '${providerName}'`, install: provider.install }
  let model: LanguageModel | undefined
  return {
    id: `${providerName}:${settings.name}`,
    address: [
      connection.baseURL,
      [provider.cloudVariables ?? [], provider.addressVariables ?? []].flat().map(inEnvironment),
    ],
    load: async () => (model ??= await provider.create(connection, settings.name, need)),
    secrets: () => [apiKey, ...CLOUD_SECRETS.map(inEnvironment)],
  }
}

export function objectSource(model: LanguageModel): ModelSource {
  const { specificationVersion: version, provider, modelId } = model
  if (version !== 'v3' && version !== 'v4') {
    throw invalidOption(
      'model',
      `follows version ${version} of the AI SDK's specification. Upgrade its package to v3 or v4`,
    )
  }
  if (typeof provider !== 'string' || typeof modelId !== 'string') {
    throw invalidOption('model', 'must have a provider and a modelId, as AI SDK models do')
  }
  return {
    id: `${provider}:${modelId}`,
    address: addressIn(model),
    load: async () => model,
    secrets: () => credentialsIn(model),
  }
}

/** The specification hides the address, but the AI SDK's own packages keep it in `config`. */
export function addressIn(model: LanguageModel): string | undefined {
  const { baseURL, url = baseURL } = (model as { config?: { baseURL?: unknown; url?: unknown } }).config ?? {}
  try {
    return String(typeof url === 'function' ? url({ path: '/', modelId: model.modelId }) : url)
  } catch {
    return undefined
  }
}

/** The specification hides the key, but the AI SDK's own packages all keep it in `config.headers`. */
function credentialsIn(model: LanguageModel): string[] {
  const { headers } = (model as { config?: { headers?: unknown } }).config ?? {}
  // Do not call an async function, which may send a sign-in request.
  if (typeof headers !== 'function' || headers.constructor !== Function) return []
  try {
    return Object.entries(headers()).flatMap(([name, value]) => (/key|auth|token/i.test(name) ? [`${value}`] : []))
  } catch {
    return []
  }
}

function keyOf({ keyVariables, cloudVariables }: Provider, { apiKey, headers = {} }: ModelSettings): string {
  const variable = keyVariables.find(inEnvironment)
  const key = apiKey?.trim() || (variable ? inEnvironment(variable) : '')
  if (/[^\x20-\x7e]/.test(key)) {
    throw invalidOption(
      apiKey || !variable ? 'model.apiKey' : variable,
      'holds a line break or a character outside ASCII',
    )
  }
  const signsIn =
    cloudVariables?.every(inEnvironment) ?? Object.keys(headers).some((name) => /^authorization$|api-key$/i.test(name))
  if (key || signsIn) return key
  const cloud = cloudVariables ? `, or all of ${cloudVariables.join(', ')}` : ''
  throw invalidOption('model.apiKey', `is missing. Give it, or set ${keyVariables.join(' or ')}${cloud}`)
}

function addressOf({ addressVariables }: Provider, { baseURL }: ModelSettings): string | undefined {
  if (!baseURL) {
    if (!addressVariables || addressVariables.some(inEnvironment)) return undefined
    throw invalidOption('model.baseURL', `is missing. Give it, or set ${addressVariables[0]}`)
  }
  const url = URL.canParse(baseURL) ? new URL(baseURL) : undefined
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalidOption('model.baseURL', 'must be a URL that starts with http:// or https://')
  }
  if (url.username || url.password || url.search) {
    throw invalidOption('model.baseURL', 'can hold no login and no query for this provider. Use model.headers')
  }
  // Users often give the endpoint's full URL as the base URL.
  return url.origin + url.pathname.replace(/\/+$/, '').replace(/\/(messages|responses)$/, '')
}
