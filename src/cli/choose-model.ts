import type { AgentOptions } from '../index.js'
import { PROVIDER_NAMES } from '../models/resolve.js'
import { DEFAULT_MODEL, SUGGESTED_MODELS } from '../models/suggestions.js'
import { demoModel } from './demo/demo-model.js'

interface Choice {
  readonly model: AgentOptions['model']
  readonly notice: string
}

/** Ollama's names hold a colon too, as in `qwen3:8b`, so a colon alone does not mark a provider. */
const WITH_PROVIDER = new RegExp(`^(${PROVIDER_NAMES.join('|')}):`, 'i')

const DEMO_NOTICE = `No model is set, so this is the demo model: a few keyword rules, not a language model.
To connect a real one, set one of these in the environment or in .env:
  TOOLYARD_MODEL=deepseek:${SUGGESTED_MODELS.deepseek} and DEEPSEEK_API_KEY (or openai:…, ollama:…)
  OPENAI_BASE_URL, OPENAI_API_KEY and TOOLYARD_MODEL=<name>, for a compatible server`

/** The model for a config that names none. */
export function chooseModel(env: NodeJS.ProcessEnv): Choice {
  const [given, baseURL, apiKey] = [env.TOOLYARD_MODEL, env.OPENAI_BASE_URL, env.OPENAI_API_KEY].map(
    (value) => value?.trim() || undefined,
  )
  if (given === demoModel.id || !(given || baseURL || apiKey)) return { model: demoModel, notice: DEMO_NOTICE }
  // With no server to send it to, `x:y` can only mean a provider, and a misspelt one is then reported as such.
  const hasProvider = given && (WITH_PROVIDER.test(given) || (given.includes(':') && !baseURL && !apiKey))
  if (hasProvider && !(baseURL && /^openai(-compatible)?:/i.test(given)))
    return { model: given, notice: `Model: ${given}` }
  const name = given?.replace(WITH_PROVIDER, '') ?? DEFAULT_MODEL
  const provider = baseURL && !given?.startsWith('openai:') ? 'openai-compatible' : 'openai'
  return {
    model: { name, provider, baseURL, apiKey },
    notice: `Model: ${name} at ${baseURL ? 'OPENAI_BASE_URL' : 'OpenAI'}${given ? '' : '. TOOLYARD_MODEL names another.'}`,
  }
}
