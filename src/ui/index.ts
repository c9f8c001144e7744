// Chat, and nothing else, inside an application that has its own routes and its own users.
import type { Message } from '@ag-ui/core'
import { recentFirst } from '../agent/branches/read.js'
import type { Agent } from '../agent/types.js'
import { parse } from '../http/fields.js'
import { readAgUiMessages } from './ag-ui/messages.js'
import { readAgUiRequest } from './ag-ui/request.js'
import { agUiStream } from './ag-ui/stream.js'
import { chatsOf } from './agent-chat.js'
import { readChatJson } from './body.js'
import { readChat } from './chat/messages.js'
import { ChatRequest } from './chat/request.js'
import { CHAT_HEADERS, chatStream } from './chat/stream.js'
import { type Protocol, respond } from './handler.js'
import type { ChatCaller, ChatOptions, ChatUIMessage } from './types.js'

export type { ChatCaller, ChatOptions, ChatUIMessage } from './types.js'

const USE_CHAT: Protocol = {
  headers: CHAT_HEADERS,
  async answer(request, limit, chatOf) {
    const body = await parse(ChatRequest, await readChatJson({ request }, limit))
    return chatStream(chatOf(body.id), body)
  },
  resume: chatStream,
  messages: readChat,
}

const AG_UI: Protocol = {
  async answer(request, limit, chatOf) {
    const body = await readAgUiRequest({ request }, limit)
    return agUiStream(chatOf(body.input.threadId), body)
  },
  messages: readAgUiMessages,
}

/** Answers `useChat`: a POST, and below the same path `{id}/stream`, `{id}/messages`, `{id}/changes` and `{id}/stop`. */
export function chatResponse(
  agent: Agent<unknown>,
  request: Request,
  caller: ChatCaller,
  options?: ChatOptions,
): Promise<Response> {
  return respond(USE_CHAT, agent, request, caller, options)
}

/** The chat with the ids that the page saw, or `[]`. Give your `UIMessage` type as `Message`. */
export async function chatMessages<Message extends Pick<ChatUIMessage, 'id' | 'role'> = ChatUIMessage>(
  agent: Agent<unknown>,
  chatId: string,
  caller: ChatCaller,
): Promise<Message[]> {
  const messages: Pick<ChatUIMessage, 'id' | 'role'>[] = await readChat(chatsOf(agent, caller)(chatId))
  return messages as Message[]
}

/** Answers an AG-UI client: a POST, and below the same path `{id}/messages`, `{id}/changes` and `{id}/stop`. */
export function agUiResponse(
  agent: Agent<unknown>,
  request: Request,
  caller: ChatCaller,
  options?: ChatOptions,
): Promise<Response> {
  return respond(AG_UI, agent, request, caller, options)
}

export async function agUiMessages(agent: Agent<unknown>, threadId: string, caller: ChatCaller): Promise<Message[]> {
  return readAgUiMessages(chatsOf(agent, caller)(threadId))
}

/** The ids of a chat's threads, the current one first. Each edit or regeneration adds one. */
export async function chatThreads(agent: Agent<unknown>, chatId: string, caller: ChatCaller): Promise<string[]> {
  const { id, runtime } = chatsOf(agent, caller)(chatId)
  const { journal } = runtime.deps
  const ids = recentFirst(id, await journal.branchesOf(id))
  return (await journal.thread(ids[0])) ? ids : []
}
