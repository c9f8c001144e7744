// What a page does beside useChat or AG-UI, whose protocols have no word for it.
import { reconnecting } from './events.js'
import { type Connection, request, send } from './http.js'

const IDLE_POLL_MS = 50

interface ChatMessage {
  readonly id: string
  readonly role: string
  readonly parts: readonly { readonly type: string; readonly state?: string | undefined }[]
}

/** The AI SDK's `Chat`. */
export interface UIChat {
  readonly id: string
  readonly status: string
  messages: readonly ChatMessage[]
  resumeStream(): Promise<unknown>
}

/** An AG-UI agent. */
export interface AgUiChat {
  readonly threadId: string
  readonly isRunning: boolean
  readonly pendingInterrupts: readonly unknown[]
  runAgent(): Promise<unknown>
}

export interface ChatConnection extends Pick<Connection, 'headers' | 'fetch'> {
  /** Where the chat posts its messages. `/api/chat` by default. */
  readonly api?: string
}

export interface FollowChatOptions extends ChatConnection {
  /** Following has ended, for example with a 401, or an attempt to catch up has failed. */
  onError?(error: unknown): void
}

interface Change {
  readonly resumable: boolean
  readonly change?: string
}

/** Ends the chat's run. Its stream then ends too. */
export async function stopChat(chat: UIChat | AgUiChat, connection: ChatConnection = {}): Promise<void> {
  await send(connection, 'POST', pathOf(chat, connection, 'stop'), { body: {} })
}

/**
 * Resumes an answer that is under way, and again whenever someone else's approval or a long-running tool carries the
 * chat on. Returns the function that ends this.
 */
export function followChat(chat: UIChat | AgUiChat, options: FollowChatOptions = {}): () => void {
  const { onError = console.error } = options
  const ended = new AbortController()
  const { signal } = ended
  let isBehind = false
  let catchingUp = Promise.resolve()

  async function catchUpWhenIdle(): Promise<void> {
    while (isBusy(chat) && !signal.aborted) await new Promise((resolve) => setTimeout(resolve, IDLE_POLL_MS))
    isBehind = false
    if (signal.aborted) return
    if ('resumeStream' in chat) await catchUp(chat, options)
    // An AG-UI client cannot run until it has answered its interrupts. That run brings the rest.
    else if (chat.pendingInterrupts.length === 0) await chat.runAgent()
  }

  async function follow(): Promise<void> {
    const connect = (signal: AbortSignal) => send(options, 'GET', pathOf(chat, options, 'changes'), { signal })
    let last: Change | undefined
    for await (const { event } of reconnecting<Change>(connect, { signal })) {
      // Each connection begins with the last change, which may be known already.
      const isNew = last ? event.change !== undefined && event.change !== last.change : event.resumable && !isBusy(chat)
      last = event
      if (isBehind || !(isNew || ('status' in chat && chat.status === 'error'))) continue
      isBehind = true
      catchingUp = catchingUp.then(catchUpWhenIdle).catch(onError)
    }
  }

  follow().catch(onError)
  return () => ended.abort()
}

/** A resumed stream has only the last answer, and none that ended long ago. The history has the rest. */
async function catchUp(chat: UIChat, connection: ChatConnection): Promise<void> {
  const { messages, status } = chat
  const isUnfinished = ({ parts }: ChatMessage): boolean => parts.some(({ state }) => state === 'input-available')
  if (status === 'error' || messages.slice(0, -1).some(isUnfinished)) {
    const stored = await request<ChatMessage[]>(connection, 'GET', pathOf(chat, connection, 'messages'))
    // If the user has sent something meanwhile, or a message never arrived, the page's own messages stay.
    if (isBusy(chat)) return
    if (stored.some(({ id }) => id === chat.messages.at(-1)?.id)) {
      const shown = new Map(chat.messages.map((message) => [message.id, message]))
      chat.messages = stored.map((message) => (message.role === 'user' && shown.get(message.id)) || message)
    } else if (status === 'error') return
  }
  await chat.resumeStream()
}

function isBusy(chat: UIChat | AgUiChat): boolean {
  return 'status' in chat ? chat.status === 'submitted' || chat.status === 'streaming' : chat.isRunning
}

function pathOf(chat: UIChat | AgUiChat, { api = '/api/chat' }: ChatConnection, action: string): string {
  const id = encodeURIComponent('resumeStream' in chat ? chat.id : chat.threadId)
  return api.replace(/\/?(\?|$)/, (_, query: string) => `/${id}/${action}${query}`)
}
