/** Shorter secrets, such as the placeholder keys of local servers, may also be parts of ordinary words. */
const DISTINCTIVE_LENGTH = 8

/**
 * Removes secrets from external text, also in their URL-encoded and JSON-escaped forms, and the password of any URL.
 */
export function redact(text: string, secrets: readonly string[]): string {
  // The longest first, as one secret may contain another.
  const forms = secrets
    .filter(Boolean)
    .flatMap(formsOf)
    .sort((a, b) => b.length - a.length)
  return forms.reduce(without, text).replace(/\/\/[^\s/@]+@/g, '//[redacted]@')
}

function formsOf(secret: string): string[] {
  const quoted = JSON.stringify(secret).slice(1, -1)
  return [...new Set([secret, encodeURIComponent(secret), quoted, quoted.replaceAll('/', '\\/')])]
}

function without(text: string, secret: string): string {
  if (secret.length >= DISTINCTIVE_LENGTH) return text.replaceAll(secret, '[redacted]')
  const literal = secret.replace(/\W/g, '\\$&')
  return text.replace(new RegExp(`(?<![\\w.])${literal}(?!\\w)`, 'g'), '[redacted]')
}
