import { HttpAgent } from '@ag-ui/client'
import * as ai6 from 'ai'
import { expect, onTestFinished, vi } from 'vitest'
import { followChat } from '../../src/client/index.js'
import { createAgent } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { agUiResponse, chatResponse } from '../../src/ui/index.js'
import { shop } from '../server/protocols/helpers.js'

export const ANN = { owner: 'ann' }
export const api = 'http://127.0.0.1/chat'

/** An agent with the shop's tools. */
export function application(script, { tools: more, ...options } = {}) {
  const { tools, paid } = shop()
  const model = scriptedModel(script)
  const errors = []
  const agent = createAgent({ model, tools: { ...tools, ...more }, onError: (error) => errors.push(error), ...options })
  onTestFinished(() => agent.close())
  return { agent, model, paid, errors }
}

/** As over a network, an abort drops the connection. */
function fetchOf(handler, agent, caller, options) {
  return async (url, init) => {
    const response = await handler(agent, new Request(url, init), caller, options)
    return new Response(response.body?.pipeThrough(new TransformStream(), { signal: init?.signal }), response)
  }
}

export function chatPage(agent, { ai = ai6, caller = ANN, messages = [], body, options } = {}) {
  const state = {
    status: 'ready',
    messages,
    pushMessage: (message) => state.messages.push(structuredClone(message)),
    popMessage: () => state.messages.pop(),
    replaceMessage: (at, message) => state.messages.splice(at, 1, structuredClone(message)),
    snapshot: structuredClone,
  }
  const fetch = vi.fn(fetchOf(chatResponse, agent, caller, options))
  const asked = []
  const chat = new (class extends ai.AbstractChat {})({
    id: 'chat/1',
    state,
    transport: new ai.DefaultChatTransport({ api, fetch, body }),
    sendAutomaticallyWhen: (now) =>
      ai.lastAssistantMessageIsCompleteWithToolCalls(now) ||
      ai.lastAssistantMessageIsCompleteWithApprovalResponses(now),
    onToolCall: ({ toolCall }) => void asked.push(toolCall),
  })
  const parts = () => chat.messages.flatMap((message) => (message.role === 'assistant' ? message.parts : []))
  const said = () => parts().flatMap((part) => (part.type === 'text' ? part.text : []))
  const calls = () => parts().filter(ai.isToolUIPart)
  return {
    chat,
    fetch,
    asked,
    said,
    calls,
    until: (texts) => vi.waitFor(() => expect([said(), chat.status]).toEqual([texts, 'ready']), 5000),
    decide: (approved) =>
      chat.addToolApprovalResponse({ id: calls().findLast((call) => call.approval).approval.id, approved }),
    follow: () => onTestFinished(followChat(chat, { api, fetch })),
  }
}

export function agUiPage(agent, { initialMessages, options } = {}) {
  const fetch = fetchOf(agUiResponse, agent, ANN, options)
  const client = new HttpAgent({ url: api, threadId: 'thread', fetch, initialMessages })
  return {
    client,
    fetch,
    said: () => client.messages.flatMap(({ role, content }) => (role === 'assistant' && content) || []),
    say(content, parameters) {
      client.addMessage({ id: `m${client.messages.length}`, role: 'user', content })
      return client.runAgent(parameters)
    },
    follow: () => onTestFinished(followChat(client, { api, fetch })),
  }
}

/** A tool that ends when the test says so. */
export function held(options = {}) {
  let finish
  const done = new Promise((resolve) => {
    finish = resolve
  })
  const execute = vi.fn(
    (_, { abortSignal }) =>
      new Promise((resolve, reject) => {
        done.then(resolve)
        abortSignal.addEventListener('abort', () => reject(abortSignal.reason))
      }),
  )
  const started = () => vi.waitFor(() => expect(execute).toHaveBeenCalled())
  return { finish, started, tool: { inputSchema: { type: 'object' }, execute, ...options } }
}

export const photo = (fill, bytes = 30_000) =>
  Buffer.concat([Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'), Buffer.alloc(bytes, fill)]).toString('base64')
