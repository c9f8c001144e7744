import { ToolyardError } from './errors.js'
import { DEFAULTS, LIMITS } from './limits.js'
import type { Model, Models } from './model.js'

const FIRST_DELAY_MS = 250
const LONGEST_DELAY_MS = 30_000

/** Doubles with each failure. `chance`, from 0 to 1, spreads out callers that failed together. */
export function backoffMs(
  failures: number,
  chance: number,
  firstMs: number = FIRST_DELAY_MS,
  longestMs: number = LONGEST_DELAY_MS,
): number {
  const ceiling = Math.min(firstMs * 2 ** failures, Math.max(longestMs, firstMs))
  return Math.round((ceiling * (1 + chance)) / 2)
}

/** How far down the list of models a request has come, and how often that model has failed it. */
export interface Tries {
  readonly fallbacks: number
  readonly failures: number
}

export const FIRST_TRY: Tries = { fallbacks: 0, failures: 0 }

export function modelAt(models: Models, { fallbacks }: Tries): Model {
  return models[fallbacks] ?? models[0]
}

export function oneMore({ fallbacks, failures }: Tries, fallback: boolean): Tries {
  return fallback ? { fallbacks: fallbacks + 1, failures: 0 } : { fallbacks, failures: failures + 1 }
}

/** Whether to ask the same model again, or the next one, or to give up. What one model filters is not taken to another. */
export function afterFailure(
  models: Models,
  tries: Tries,
  error: unknown,
  chance: number,
): { readonly delayMs: number; readonly fallback: boolean } | undefined {
  const { code, retryable, retryAfterMs }: Partial<ToolyardError> = error instanceof ToolyardError ? error : {}
  const { maxRetries = DEFAULTS.modelRetries } = modelAt(models, tries)
  if (retryable && tries.failures < maxRetries && (retryAfterMs ?? 0) <= LIMITS.retryAfterMs) {
    const asked = retryAfterMs === undefined ? undefined : Math.ceil(retryAfterMs * (1 + chance / 10))
    return { delayMs: asked ?? backoffMs(tries.failures, chance, 2 * FIRST_DELAY_MS), fallback: false }
  }
  const isFinal = code === 'filtered' || code === 'blocked'
  return !isFinal && tries.fallbacks + 1 < models.length ? { delayMs: 0, fallback: true } : undefined
}
