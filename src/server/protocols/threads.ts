import { z } from 'zod'
import type { Session } from '../../core/store/directory.js'
import { digestOf } from '../../support/digest.js'
import type { Caller } from '../config.js'
import { openSession } from '../conversation.js'
import { AgentChoice, Id } from '../http/schemas.js'
import type { Services } from '../services.js'

export const Target = z.object({ roleId: Id.optional(), agent: AgentChoice })

/** A conversation as a client names it. */
interface ClientThread extends z.infer<typeof Target> {
  readonly id: string
}

/** Clients choose their own ids, so the same id from two users, or for two roles, is two sessions. */
export function sessionIdOf({ backend }: Services, caller: Caller, { id, roleId, agent }: ClientThread): string {
  return `session_${digestOf(caller.id, roleId ?? null, agent ?? backend.main.agent.name, id)}`
}

export function sessionOf(services: Services, caller: Caller, thread: ClientThread): Promise<Session> {
  return openSession(services, caller, thread, sessionIdOf(services, caller, thread))
}
