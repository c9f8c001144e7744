import type { Dispatcher } from 'undici'
import { invalidOption } from './settings.js'

interface ProxyVariable {
  readonly name: string
  /** Empty when the variable is not set, and undefined when its value is not a usable proxy URL. */
  readonly url?: string
}

export interface Proxies {
  readonly http: ProxyVariable
  readonly https: ProxyVariable
}

const OPTIONS = { connectTimeout: 30_000 }

const dispatchers = new Map<string, Promise<Dispatcher>>()

export function proxiesInEnvironment(): Proxies {
  const [http, https] = [proxyIn('http_proxy'), proxyIn('https_proxy')]
  return { http, https: https.url === '' ? http : https }
}

function proxyIn(lowerCase: string): ProxyVariable {
  const name = process.env[lowerCase] ? lowerCase : lowerCase.toUpperCase()
  const value = process.env[name]?.trim()
  if (!value) return { name, url: '' }
  // undici always lets a SOCKS proxy resolve the host, which is what the `h` asks for.
  const url = value.includes('://') ? value.replace(/^socks5h:/i, 'socks5:') : `http://${value}`
  return /^(https?|socks5?):/i.test(url) && URL.canParse(url) ? { name, url } : { name }
}

/** One dispatcher serves all models. Its idle sockets do not keep the process alive, so nothing has to close it. */
export function sharedDispatcher(proxies: Proxies): Promise<Dispatcher> {
  const { http, https } = proxies
  const key = `${http.url ?? http.name} ${https.url ?? https.name}`
  const dispatcher = dispatchers.get(key) ?? createDispatcher(proxies)
  dispatchers.set(key, dispatcher)
  return dispatcher
}

async function createDispatcher(proxies: Proxies): Promise<Dispatcher> {
  const { http, https } = proxies
  if (http.url !== '' || https.url !== '') {
    const { EnvHttpProxyAgent } = await import('undici')
    // Many proxies allow tunnels to port 443 only, so plain HTTP is forwarded.
    const agent = new EnvHttpProxyAgent({
      ...OPTIONS,
      httpProxy: http.url ?? '',
      httpsProxy: https.url ?? '',
      proxyTunnel: false,
    })
    return http.url === undefined || https.url === undefined ? agent.compose(refuseUnusable(proxies)) : agent
  }
  // This file loads in a third of the time of undici's index, which only tunnels need.
  const { default: Agent } = await import('undici/lib/dispatcher/agent.js')
  return new Agent(OPTIONS)
}

/** An invalid proxy variable fails only the requests that it applies to. They must not bypass the proxy. */
function refuseUnusable({ http, https }: Proxies): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    const target = new URL(String(options.origin))
    const { name, url } = target.protocol === 'https:' ? https : http
    if (url !== undefined || isInNoProxy(target)) return dispatch(options, handler)
    const problem = `must be an http, https, socks5 or socks5h URL, like http://proxy.example:3128. Correct it, or list ${target.hostname} in NO_PROXY`
    const error = invalidOption(name, problem)
    handler.onResponseError?.(
      { aborted: true, paused: false, reason: error, abort() {}, pause() {}, resume() {} },
      error,
    )
    return false
  }
}

/** Reads `NO_PROXY` as undici does, which does not export its rule. */
function isInNoProxy({ protocol, hostname, port }: URL): boolean {
  const list = process.env.no_proxy ?? process.env.NO_PROXY ?? ''
  const forms = [`.${hostname}`, `.${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`]
  const entries = list.toLowerCase().match(/[^,\s]+/g) ?? []
  return list === '*' || entries.some((entry) => forms.some((form) => form.endsWith(`.${entry.replace(/^\*?\./, '')}`)))
}
