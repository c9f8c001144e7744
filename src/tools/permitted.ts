import type { Offer } from '../core/definition.js'

const MOST_VARIANTS = 64
const guards = new WeakMap<Offer, Guards>()

interface Guards {
  readonly guarded: readonly { readonly name: string; readonly permission: string }[]
  /** Cached offers, keyed by the names of the tools that were left out. */
  readonly known: Map<string, Offer>
}

/**
 * The tools of an offer that a caller may use. The same tools give the same object, so its serialised form stays
 * cached.
 */
export function permitted(offer: Offer, permissions: readonly string[]): Offer {
  const { guarded, known } = guards.get(offer) ?? guardsOf(offer)
  if (guarded.length === 0) return offer
  const forbidden = new Set(
    guarded.filter(({ permission }) => !permissions.includes(permission)).map(({ name }) => name),
  )
  if (forbidden.size === 0) return offer
  const key = JSON.stringify([...forbidden])
  const variant = known.get(key) ?? narrowed(offer, (name) => !forbidden.has(name))
  if (known.size < MOST_VARIANTS) known.set(key, variant)
  return variant
}

export function narrowed(offer: Offer, keep: (name: string) => boolean): Offer {
  return {
    ...offer,
    tools: new Map([...offer.tools].filter(([name]) => keep(name))),
    specs: offer.specs.filter(({ name }) => keep(name)),
  }
}

function guardsOf(offer: Offer): Guards {
  const guarded = [...offer.tools].flatMap(([name, { permission }]) => (permission ? { name, permission } : []))
  const found = { guarded, known: new Map<string, Offer>() }
  guards.set(offer, found)
  return found
}
