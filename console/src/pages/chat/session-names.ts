import type { Role, Session } from 'toolyard/client'
import { t } from '../../i18n'

export function partnerOf({ roleId, agent }: Session, roles: readonly Role[]): string {
  return roles.find(({ id }) => id === roleId)?.name ?? agent
}

/** The server takes a title from the first message. Until then, a chat goes by whom it is with. */
export function titleOf(session: Session, roles: readonly Role[]): string {
  return session.title ?? t('chat.with', { name: partnerOf(session, roles) })
}
