import { unescape as decode } from 'node:querystring'
import { invalidOption, type ModelSettings } from '../settings.js'
import type { Preset } from './presets.js'

export interface Endpoint {
  readonly origin: string
  readonly path: string
  /** Where the same server has the Responses API, and the model's name there. */
  readonly responses: { readonly path: string; readonly model: string }
  readonly headers: Readonly<Record<string, string>>
  /** What no error may show. */
  readonly secrets: readonly string[]
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/
const HEADER_VALUE = /^[\t\x20-\x7e]*$/
const TRANSPORT_HEADER = /^(content-length|transfer-encoding|keep-alive|upgrade|expect|accept-encoding)$/i
/** The first dated version with the Responses API and reasoning summaries. */
const AZURE_RESPONSES_SINCE = '2025-04-01'

export function endpointOf(preset: Preset, settings: ModelSettings): Endpoint {
  const url = urlOf(preset, settings)
  const custom = customHeaders(settings)
  const login = [url.username, url.password].map((part) => decode(part))
  const basic = url.username || url.password ? Buffer.from(login.join(':')).toString('base64') : ''
  const key = keyOf(preset, settings)
  if (preset.needsKey && !(key || basic || custom.authorization || custom['api-key'])) {
    throw invalidOption('model.apiKey', `is missing. Give it, or set ${preset.keyVariable}`)
  }
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'toolyard',
    ...(basic && { authorization: `Basic ${basic}` }),
    ...(key && (preset.style === 'azure' ? { 'api-key': key } : { authorization: `Bearer ${key}` })),
    ...custom,
  }
  const query = [...url.searchParams].flatMap(([name, value]) => (name === 'api-version' ? [] : [value]))
  const tokens = Object.values(custom).flatMap((value) => [value, value.replace(/^(Bearer|Basic) +/i, '')])
  const secrets = [key, basic, ...login, ...query, ...tokens]
  return {
    origin: url.origin,
    path: url.pathname + url.search,
    responses: responsesAt(url, preset, settings),
    headers,
    secrets,
  }
}

function responsesAt(chat: URL, { style }: Preset, { name }: ModelSettings): Endpoint['responses'] {
  const url = new URL(chat)
  const base = url.pathname.slice(0, -'/chat/completions'.length)
  // Azure's dated API has the deployment in the path for chat completions, but in the body for responses.
  const [, root, deployment] = (style === 'azure' && /^(.*)\/deployments\/([^/]+)$/.exec(base)) || []
  if (deployment === undefined) return { path: `${base}/responses${url.search}`, model: name }
  const tooOld = (url.searchParams.get('api-version') ?? '') < AZURE_RESPONSES_SINCE
  if (tooOld) url.searchParams.delete('api-version')
  return { path: `${root}${tooOld ? '/v1' : ''}/responses${url.search}`, model: decode(deployment) }
}

function keyOf({ anyServer, keyVariable }: Preset, { apiKey, baseURL }: ModelSettings): string {
  // `OPENAI_API_KEY` is meant for `OPENAI_BASE_URL`, so it is never sent to another compatible server.
  const elsewhere = anyServer && baseURL && baseURL !== process.env.OPENAI_BASE_URL
  const key = (apiKey || (elsewhere ? '' : process.env[keyVariable]) || '').trim()
  if (HEADER_VALUE.test(key)) return key
  throw invalidOption(apiKey ? 'model.apiKey' : keyVariable, 'holds a line break or a character outside ASCII')
}

function customHeaders({ headers = {} }: ModelSettings): Record<string, string> {
  const entries = Object.entries(headers).map(([name, value]) => {
    if (!HEADER_NAME.test(name)) throw invalidOption('model.headers', 'has a name that HTTP does not allow')
    if (TRANSPORT_HEADER.test(name)) throw invalidOption(`model.headers.${name}`, 'cannot be set')
    if (!HEADER_VALUE.test(value.trim())) throw invalidOption(`model.headers.${name}`, 'must be one line of ASCII')
    return [name.toLowerCase(), value.trim()]
  })
  return Object.fromEntries(entries)
}

function urlOf(preset: Preset, { baseURL, apiVersion, name }: ModelSettings): URL {
  const variable = preset.baseURLVariable
  const address = baseURL || (variable && process.env[variable]) || preset.baseURL
  if (!address) throw invalidOption('model.baseURL', `is missing. Give it, set ${variable}, or name another provider`)
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalidOption((!baseURL && variable) || 'model.baseURL', 'must be a URL that starts with http:// or https://')
  }
  if (apiVersion) url.searchParams.set('api-version', apiVersion)
  // Users often give the endpoint's full URL as the base URL.
  const base = url.pathname.replace(/\/+$/, '').replace(/\/chat\/completions$/, '')
  const path = preset.style === 'azure' ? azurePath(base, name, url.searchParams.has('api-version')) : base
  url.pathname = `${path}/chat/completions`
  return url
}

function azurePath(base: string, deployment: string, dated: boolean): string {
  if (base !== '' && !base.endsWith('/openai')) return base
  return `${base || '/openai'}/${dated ? `deployments/${encodeURIComponent(deployment)}` : 'v1'}`
}
