import { createHash } from 'node:crypto'
import { canonical } from '../core/json.js'

/** A short key that stands for any content: 128 bits of its SHA-256, in hex. */
export function digest(content: string | Uint8Array): string {
  // UTF-8 would encode every lone surrogate as the same bytes.
  const bytes = typeof content === 'string' ? Buffer.from(content, 'utf16le') : content
  return createHash('sha256').update(bytes).digest('hex').slice(0, 32)
}

/** The same for JSON values, whatever the order of their keys. */
export function digestOf(...facts: readonly unknown[]): string {
  return digest(canonical(facts))
}
