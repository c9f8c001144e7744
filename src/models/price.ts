import { ToolyardError } from '../core/errors.js'
import type { Model } from '../core/model.js'
import { NO_USAGE, type Price, totalTokens, UNREPORTED, type Usage } from '../core/usage.js'
import { prices } from '../support/libraries.cjs'
import { copyError } from './failures.js'
import { checkPrice, type RequestSettings } from './settings.js'

/** What one request costs, or undefined if the price is unknown. */
export type Pricing = (usage: Usage) => number | undefined

/** The price list is loaded only for these, so no local model or private gateway waits for it. */
const LISTED_DOMAINS = `openai.com azure.com anthropic.com googleapis.com amazonaws.com deepseek.com bigmodel.cn z.ai
  minimax.io minimaxi.com mistral.ai moonshot.ai moonshot.cn openrouter.ai groq.com x.ai together.xyz fireworks.ai
  cerebras.ai cohere.ai cohere.com perplexity.ai huggingface.co novita.ai`.split(/\s+/)

/** The price list's names for the providers whose packages choose the address. */
const LISTED_PROVIDERS = new Map(
  Object.entries({
    'openai-responses': 'openai',
    anthropic: 'anthropic',
    google: 'google',
    vertex: 'google',
    bedrock: 'aws',
    'amazon-bedrock': 'aws',
  }),
)

/** The model, with a cost in the usage of its replies and its failures. */
export function priced(model: Model, costOf: Pricing): Model {
  function withCost(usage: Usage): Usage {
    const cost = costOf(usage)
    return cost === undefined ? usage : { ...usage, cost }
  }
  const hasPrice = (): boolean => costOf(NO_USAGE) !== undefined
  return {
    ...model,
    id: model.id,
    maxRetries: model.maxRetries,
    close: model.close?.bind(model),
    hasPrice,
    async respond(request, options) {
      try {
        const reply = await model.respond(request, options)
        const { usage = NO_USAGE } = reply
        if (totalTokens(usage) > 0) return { ...reply, usage: withCost(usage) }
        return hasPrice() ? { ...reply, usage: UNREPORTED } : reply
      } catch (error) {
        throw error instanceof ToolyardError && error.usage ? copyError(error, { usage: withCost(error.usage) }) : error
      }
    },
  }
}

export function givenPrice(price: Price): Pricing {
  checkPrice(price)
  const { input, output, cachedInput = input, cacheWrite = input } = price
  return (usage) => {
    const { plain, read, written } = inputOf(usage)
    return (plain * input + read * cachedInput + written * cacheWrite + usage.outputTokens * output) / 1e6
  }
}

/** The price that the service at `address` publishes. The same model costs something else at another address. */
export function listPrice(id: string, address: string | undefined, { promptCaching }: RequestSettings): Pricing {
  const listed = listingOf(id, address)
  const name = id.slice(id.indexOf(':') + 1)
  if (!listed) return () => undefined
  return (usage) => {
    const { plain, read, written } = inputOf(usage)
    const tokens = {
      input_tokens: plain + read + written,
      cache_read_tokens: read,
      cache_write_tokens: written,
      cache_write_1h_tokens: promptCaching === '1h' ? written : 0,
      output_tokens: usage.outputTokens,
    }
    const found = prices().calcPrice(tokens, name, listed)
    // The list has some models without a price for tokens, which it counts as free.
    return found && (found.model_price.input_mtok !== undefined || name.endsWith(':free'))
      ? found.total_price
      : undefined
  }
}

function listingOf(id: string, address = ''): { providerId: string } | { providerApiUrl: string } | undefined {
  if (URL.canParse(address)) {
    const { hostname, origin, pathname } = new URL(address)
    const isListed = LISTED_DOMAINS.some((domain) => `.${hostname}`.endsWith(`.${domain}`))
    return isListed ? { providerApiUrl: origin + pathname } : undefined
  }
  const providerId = LISTED_PROVIDERS.get(id.split(/[.:]/)[0] ?? '')
  return providerId ? { providerId } : undefined
}

/** Some gateways leave the cache's tokens out of the input, which shows when they are more than the input. */
function inputOf({ inputTokens, cachedTokens: read = 0, cacheWriteTokens: written = 0 }: Usage) {
  return { plain: read + written > inputTokens ? inputTokens : inputTokens - read - written, read, written }
}
