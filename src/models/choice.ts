import type { Awaitable, ModelChoice, ModelChooser, RunContext } from '../core/context.js'
import { isRecord } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import type { Model } from '../core/model.js'
import { digest, digestOf } from '../support/digest.js'
import { lru } from '../support/libraries.cjs'
import { type ModelOption, resolveModel, resolveModels } from './resolve.js'

/** Chooses the model, or a list with its fallbacks, before each request. What it returns is never stored. */
export type ModelFunction = (context: RunContext) => Awaitable<ModelOption | readonly ModelOption[]>

export type ModelsOption = ModelOption | readonly ModelOption[] | ModelFunction

interface Client {
  /** A hash of the settings that it was built with. */
  readonly settings: string
  readonly model: Model
}

export function resolveChoice(option: ModelsOption): ModelChoice {
  return typeof option === 'function' ? chooserOf(option) : resolveModels(option)
}

/** Equal answers share one client, which keeps its serialised tools and what it has learnt of its server. */
function chooserOf(choose: ModelFunction): ModelChooser {
  const clients = new (lru().LRUCache)<object | string, Client>({ max: LIMITS.chosenModels })
  return {
    connectionHash: digest(`${choose}`),
    async choose(context) {
      return resolveModels(await choose(context), (option) => {
        const { object, settings } = cacheKeyOf(option)
        const known = clients.get(object ?? settings)
        if (known?.settings === settings) return known.model
        const model = resolveModel(option)
        clients.set(object ?? settings, { settings, model })
        return model
      })
    },
  }
}

/** Settings are compared by value. A model object hides its key, so it equals only itself. */
function cacheKeyOf(option: unknown): { readonly object?: object; readonly settings: string } {
  if (!isRecord(option)) return { settings: digestOf(option) }
  if ('respond' in option || 'specificationVersion' in option) return { object: option, settings: '' }
  const { model, ...settings } = option
  return isRecord(model) ? { object: model, settings: digestOf(settings) } : { settings: digestOf(option) }
}
