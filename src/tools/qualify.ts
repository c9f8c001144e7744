import type { Toolset } from '../core/toolset.js'

type Entries<Value> = readonly (readonly [name: string, value: Value])[]

/**
 * Renames the tools whose name is in several toolsets that have a `qualifier`. `lists` holds each toolset's tools.
 * Such names are added to `shared`, so that a caller who keeps the set keeps the names while one toolset is down.
 */
export function qualifySharedNames<Value>(
  toolsets: readonly Toolset[],
  lists: readonly Entries<Value>[],
  shared = new Set<string>(),
): Entries<Value>[] {
  const seen = new Set<string>()
  for (const list of lists.filter((_, index) => toolsets[index]?.qualifier)) {
    for (const [name] of list) (seen.has(name) ? shared : seen).add(name)
  }
  return lists.map((list, index) => {
    const qualifier = toolsets[index]?.qualifier
    if (!qualifier || shared.size === 0) return list
    return list.map(([name, value]) => [shared.has(name) ? `${qualifier}_${name}` : name, value])
  })
}
