import { redact } from '../../support/redact.js'

const SECRET_NAME = /key|token|secret|password|authorization|credential/i

export function secretsIn(value: unknown, depth = 0): string[] {
  if (typeof value !== 'object' || value === null || depth > 4) return []
  return Object.entries(value).flatMap(([name, inner]) => {
    if (typeof inner !== 'string') return secretsIn(inner, depth + 1)
    const secret = inner.trim().replace(/^(Bearer|Basic) +/i, '')
    return SECRET_NAME.test(name) && secret.length >= 8 ? [secret] : []
  })
}

/** The clients hide keys in their errors, but a reply, a custom model or a JSON parser may quote one too. */
export function withoutSecrets(text: string, secrets: readonly string[]): string {
  const unquoted = text.replace(/, (?:\.{3})?".*is not valid JSON/s, '')
  return redact(unquoted, secrets)
}
