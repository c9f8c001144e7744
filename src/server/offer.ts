import { declaredTools } from '../agent/catalogue.js'
import type { Offer } from '../core/definition.js'
import type { Warning } from '../core/events/run.js'
import { EMPTY_THREAD, newRun } from '../core/state.js'
import { offerOf, resolveRun } from '../runtime/resolve.js'
import type { Caller } from './config.js'
import type { Services } from './services.js'

/** The tools that the main agent would offer this caller now. A toolset can only be listed for a given caller. */
export async function offerTo({ backend, log }: Services, caller: Caller): Promise<Offer> {
  const warn = (_: string, { message }: Warning): void => log.warn(message)
  const context = { deps: backend.main.runtime.deps, warn, thread: { id: 'listing', state: EMPTY_THREAD } }
  const run = newRun('listing', { owner: caller.id, permissions: caller.permissions })
  return offerOf(context, await resolveRun(context, run))
}

/** Only a warning, as an operator may yet create the tool. What toolsets offer is not known at the start. */
export async function warnOfUnknownTools(services: Services): Promise<void> {
  const { settings, backend, log } = services
  if (!settings.roles?.some(({ tools }) => tools) || backend.main.options.toolsets?.length) return
  const known = (await declaredTools(backend.main.agent)).map(({ name }) => name)
  for (const { id, tools = [] } of settings.roles) {
    for (const name of tools)
      if (!known.includes(name)) log.warn(`The role "${id}" names the tool "${name}", which does not exist.`)
  }
}
