import { isRecord } from '../../core/json.js'
import { fetchThrough } from '../../models/ai-sdk/transport.js'
import { endpointOf } from '../../models/chat/endpoint.js'
import { PRESETS, type Preset } from '../../models/chat/presets.js'
import type { ModelSettings } from '../../models/settings.js'
import { proxiesInEnvironment } from '../../support/proxies.js'
import { type Check, passed, warning } from './checks.js'

/** Below this, a few tools and their results fill the context. */
const ENOUGH_TOKENS = 16_000
const PATIENCE_MS = 5000
const FIX =
  "Start Ollama with OLLAMA_CONTEXT_LENGTH=64000, or set num_ctx in the Modelfile. 'ollama ps' shows the size in use."

/** Ollama can cut a long prompt and report nothing, so a short round trip says nothing of real use. */
export async function checkOllamaContext(settings: ModelSettings): Promise<Check> {
  // A proxy in front of Ollama may pass on only its chat API.
  const tokens = await loadedContext(settings).catch(() => undefined)
  if (tokens && tokens >= ENOUGH_TOKENS) return passed('context', `${tokens} tokens`)
  const size = tokens ? `only ${tokens} tokens` : "the size is not known, and Ollama's default can be 4096 tokens"
  return warning('context', `${size}; a longer prompt may be cut with no error`, FIX)
}

async function loadedContext(settings: ModelSettings): Promise<number | undefined> {
  const { origin, path, headers } = endpointOf(PRESETS.get('ollama') as Preset, settings)
  const url = origin + path.replace(/(\/v1)?\/chat\/completions/, '/api/ps')
  const signal = AbortSignal.timeout(PATIENCE_MS)
  const body: unknown = await (
    await fetchThrough(proxiesInEnvironment())(url, { method: 'GET', headers, signal })
  ).json()
  const loaded = isRecord(body) && Array.isArray(body.models) ? body.models.filter(isRecord) : []
  const model = loaded.find(({ name }) => name === settings.name || name === `${settings.name}:latest`)
  return typeof model?.context_length === 'number' ? model.context_length : undefined
}
