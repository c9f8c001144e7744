import { ToolyardError } from '../core/errors.js'

interface OptionalPackages {
  '@ai-sdk/amazon-bedrock': typeof import('@ai-sdk/amazon-bedrock')
  '@ai-sdk/anthropic': typeof import('@ai-sdk/anthropic')
  '@ai-sdk/google': typeof import('@ai-sdk/google')
  '@ai-sdk/google-vertex': typeof import('@ai-sdk/google-vertex')
  '@ai-sdk/google-vertex/anthropic': typeof import('@ai-sdk/google-vertex/anthropic')
  '@ai-sdk/openai': typeof import('@ai-sdk/openai')
  bullmq: typeof import('bullmq')
  ioredis: typeof import('ioredis')
  'mysql2/promise': typeof import('mysql2/promise')
  pg: typeof import('pg')
}

/** `install` is what follows `npm install` in the advice that is given when the package is missing. */
export interface Need {
  readonly purpose: string
  readonly install: string
}

/**
 * Loads an optional peer. A bundler includes the peers that are installed, and accepts that the others are missing,
 * only if each `import` has a literal name and stands directly in a `try`.
 */
export function loadOptional<Name extends keyof OptionalPackages>(
  name: Name,
  need: Need,
): Promise<OptionalPackages[Name]>
export async function loadOptional(name: keyof OptionalPackages, need: Need): Promise<unknown> {
  try {
    switch (name) {
      case '@ai-sdk/amazon-bedrock':
        return await import('@ai-sdk/amazon-bedrock')
      case '@ai-sdk/anthropic':
        return await import('@ai-sdk/anthropic')
      case '@ai-sdk/google':
        return await import('@ai-sdk/google')
      case '@ai-sdk/google-vertex':
        return await import('@ai-sdk/google-vertex')
      case '@ai-sdk/google-vertex/anthropic':
        return await import('@ai-sdk/google-vertex/anthropic')
      case '@ai-sdk/openai':
        return await import('@ai-sdk/openai')
      case 'bullmq':
        return await import('bullmq')
      case 'ioredis':
        return await import('ioredis')
      case 'mysql2/promise':
        return await import('mysql2/promise')
      case 'pg':
        return await import('pg')
    }
  } catch (error) {
    throw explainMissing(error, need)
  }
}

/** Turns the error of a missing package into advice, and leaves any other as it is. */
export function explainMissing(cause: unknown, { purpose, install }: Need): unknown {
  if (!/^(ERR_)?MODULE_NOT_FOUND$/.test(`${(cause as NodeJS.ErrnoException).code}`)) return cause
  return new ToolyardError('missing-package', `${purpose} needs a package. Run: npm install ${install}`, { cause })
}
