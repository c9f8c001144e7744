import { statSync } from 'node:fs'
import { ToolyardError } from '../core/errors.js'
import type { Store } from '../core/store/index.js'
import type { AgentOptions } from '../index.js'
import { kindOf, parseLocation } from '../stores/location.js'
import { createStore } from '../stores/open.js'
import { type ConfigFlags, loadConfig } from './config.js'

type Use = (store: Store) => Promise<void>

/** The store that `serve` would use. With `--store` no config is read, so a broken one is not in the way. */
export async function storeOf(flags: ConfigFlags): Promise<AgentOptions['store']> {
  return flags.store ?? (await loadConfig(flags)).options.store
}

/** For a command that works on what other processes have stored. */
export async function withStore(flags: ConfigFlags, use: Use, opening?: { readonly create?: boolean }): Promise<void> {
  const useShared: Use = (store) => {
    if (!store.shared) throw new ToolyardError('invalid-option', 'This store is in memory. Name another with --store.')
    return use(store)
  }
  await withStoreAt(await storeOf(flags), useShared, opening)
}

/** No agent is made, so nothing is run. Only `create` makes a SQLite file. */
export async function withStoreAt(given: AgentOptions['store'], use: Use, { create = false } = {}): Promise<void> {
  const place = typeof given === 'string' ? parseLocation(given) : undefined
  if (!create && place && kindOf(place) === 'sqlite' && !statSync(place, { throwIfNoEntry: false })?.size) {
    throw new ToolyardError('invalid-option', `There is no store at ${place}. Name one with --store.`)
  }
  const store = typeof given === 'object' ? given.connection.store : createStore(given)
  try {
    await use(store)
  } finally {
    await store.close()
  }
}
