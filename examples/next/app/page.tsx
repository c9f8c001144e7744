import type { UIMessage } from 'ai'
import { chatMessages } from 'toolyard/ui'
import { agent, callerOf } from '@/lib/agent'
import { requireRole } from '@/lib/session'
import { SupportChat } from './chat'

/** Each customer has one chat. The same id from two customers is two chats. */
const CHAT = 'support'

export default async function Support() {
  const user = await requireRole('customer')
  const history = await chatMessages<UIMessage>(agent, CHAT, callerOf(user))
  return <SupportChat key={user.id} id={CHAT} history={history} />
}
