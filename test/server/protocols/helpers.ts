import { onTestFinished } from 'vitest'
import { z } from 'zod'
import { createAgent, ToolyardError, tool } from '../../../src/index.js'
import { scriptedModel } from '../../../src/testing/index.js'
import { testServer } from '../../support/server.js'

export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

export const as = (user) => ({ 'x-user': user })
export const calling = (name, input = {}) => ({ calls: [{ name, input }] })

/** A listening server whose users are named by a header. "boss" is a supervisor. */
export async function listening(config) {
  function authenticate({ headers }) {
    const id = headers.get('x-user')
    return id ? { id, permissions: id === 'boss' ? ['supervisor'] : [] } : undefined
  }
  const { server, url, client } = await testServer({ authenticate, ...config }, { listen: true })
  const post = (user, path, body = {}) => client(as(user)).request('POST', path, body)
  const get = (user, path) => client(as(user)).json(200, 'GET', path)
  return { server, url, post, get }
}

/** Tools of every kind, and the amounts that were in fact paid. */
export function shop() {
  const paid = []
  const payment = {
    inputSchema: z.object({ amount: z.number() }),
    needsApproval: true,
    execute({ amount }) {
      paid.push(amount)
      return { paid: amount }
    },
  }
  const tools = {
    add: tool({
      description: 'Adds',
      inputSchema: z.object({ a: z.number(), b: z.number() }),
      outputSchema: z.object({ sum: z.number() }),
      effect: 'read',
      defaults: { key: 'sk-hidden' },
      execute: ({ a, b }) => ({ sum: a + b }),
    }),
    pay: tool(payment),
    refund: tool({ ...payment, approvers: 'supervisor' }),
    locate: tool({ inputSchema: z.object({}), outputSchema: z.object({ city: z.string() }) }),
    greet: tool({
      inputSchema: z.object({}),
      execute: (_, { suspend }) => suspend({ question: { prompt: 'Your name?', schema: { type: 'string' } } }),
      resume: ({ answer }) => `Hello, ${answer.output}`,
    }),
  }
  return { paid, tools }
}

/** A tool that runs an agent with this script as a child. */
export function helper(script, tools) {
  const agent = createAgent({ name: 'helper', model: scriptedModel(script), tools })
  onTestFinished(() => agent.close())
  return agent.asTool({ inputSchema: z.object({}) })
}

/** A model that breaks off after `first`, and then says `second`. */
export function stumbling(first, second) {
  const rest = scriptedModel(() => second)
  let failed = false
  return {
    id: 'test:stumbling',
    maxRetries: 1,
    async respond(request, options) {
      if (failed) return rest.respond(request, options)
      failed = true
      for (const delta of first) options.onDelta(delta)
      throw new ToolyardError('unavailable', 'The stream broke.', { retryable: true, retryAfterMs: 1 })
    },
  }
}

/** "Refund" makes a call that is approved in the background, and the model says only what kind of message it heard. */
export function inBackground(approvers?: string) {
  const { tools, paid } = shop()
  async function execute(input, context) {
    await new Promise((resolve) => setTimeout(resolve, 30))
    return tools.pay.execute!(input, context)
  }
  const model = scriptedModel(({ messages }) => {
    const { role, content } = messages.at(-1)!
    const text = JSON.stringify(content)
    if (role === 'tool') return 'Requested.'
    if (text.includes('Refund')) return calling('refund', { amount: 5 })
    return /ended as \\"(\w+)/.exec(text)?.[1] ?? 'No news.'
  })
  return { paid, config: { model, tools: { refund: { ...tools.pay, execute, approvers, backgroundApproval: true } } } }
}
