import type { Replacement } from '../agent/branches/destination.js'
import type { BranchSwitcher } from '../agent/branches/follow.js'
import type { Started } from '../agent/start.js'
import type { Input } from '../agent/types.js'
import type { ToolSpec } from '../core/model.js'
import type { RunResult } from '../core/result.js'
import type { Runtime } from '../runtime/runtime.js'

export type Outcome = Pick<RunResult, 'status'> & Partial<RunResult>

export interface NewMessage {
  readonly id: string
  readonly input: Input
  readonly metadata?: Readonly<Record<string, unknown>>
  readonly clientTools?: readonly Pick<ToolSpec, 'name' | 'description' | 'inputSchema'>[]
  readonly replacement?: Replacement
}

/** One caller's own chat. The server makes it from a session, and `toolyard/ui` from an agent. */
export interface Conversation {
  /** Of its first thread. */
  readonly id: string
  readonly runtime: Runtime
  readonly switcher: BranchSwitcher
  /** Journalled with the caller's answers. */
  readonly by: string
  /** Stores the message on its branch. `giveAnswers` is called first, unless the branch is new. */
  start(message: NewMessage, giveAnswers: () => Promise<void>): Promise<Started & { readonly threadId: string }>
  /** Without the details that the caller may not see. */
  conceal(outcome: Outcome): Outcome
  report(error: unknown): void
}
