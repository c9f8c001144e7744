import type { RunContext } from '../core/context.js'
import { RunGuards } from '../runtime/guards/run-guards.js'
import type { ServedAgent } from './backend.js'
import type { Caller } from './config.js'

/** Puts a user's text that no run takes, such as a title or a memory, to the agent's input guard. */
export function guardText({ runtime: { deps } }: ServedAgent, caller: Caller, text: string): Promise<string> {
  const { id: owner, permissions, metadata = {} } = caller
  const context = { threadId: '', runId: '', owner, permissions, metadata, state: {} } as RunContext
  return new RunGuards(deps, deps.definition.guards ?? [], context).input(text)
}
