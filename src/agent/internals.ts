import type { OnBusy } from '../core/accept.js'
import { ToolyardError } from '../core/errors.js'
import type { Runtime } from '../runtime/runtime.js'
import type { BranchSwitcher } from './branches/follow.js'

/** Registered, because a bundler may give each route a copy of this package while they share one agent. */
export const INTERNALS = Symbol.for('toolyard.internals')

/** What the chat handlers need of an agent. */
export interface Internals {
  readonly runtime: Runtime
  readonly onBusy: OnBusy
  readonly switcher: BranchSwitcher
}

export function internalsOf(agent: unknown): Internals {
  const internals = (agent as { [INTERNALS]?(): Internals } | undefined)?.[INTERNALS]?.()
  if (!internals) throw new ToolyardError('invalid-option', 'The first argument must be an agent from createAgent.')
  return internals
}
