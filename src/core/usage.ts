export interface Usage {
  readonly inputTokens: number
  readonly outputTokens: number
  /** The part of `inputTokens` that was read from the provider's cache. */
  readonly cachedTokens?: number
  /** The part of `outputTokens` that was spent on reasoning. */
  readonly reasoningTokens?: number
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 }

export function totalTokens({ inputTokens, outputTokens }: Usage = NO_USAGE): number {
  return inputTokens + outputTokens
}

export function addUsage(a: Usage, b: Usage | undefined): Usage {
  if (!b) return a
  const cachedTokens = (a.cachedTokens ?? 0) + (b.cachedTokens ?? 0)
  const reasoningTokens = (a.reasoningTokens ?? 0) + (b.reasoningTokens ?? 0)
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    ...(cachedTokens > 0 && { cachedTokens }),
    ...(reasoningTokens > 0 && { reasoningTokens }),
  }
}
