// The program that writes a release's store, and later opens it. It uses only what is public.
import { pino } from 'pino'
import { z } from 'zod'
import { createAgent, hybridTool, promptTool, tool } from '../../src/index.js'
import { createServer } from '../../src/server/index.js'
import { scriptedModel } from '../../src/testing/index.js'

export const ANN = { name: 'ann', password: 'a password for a test' }
export const RECEIPT = Uint8Array.from({ length: 256 }, (_, byte) => byte)

/** What the writer noted beside the store. */
export interface Notes {
  readonly writtenAt: number
  readonly keys: { readonly admin: string; readonly ann: string }
  /** The path of each session. */
  readonly sessions: Record<'finished' | 'approval' | 'client' | 'child' | 'job', string>
  /** What the release answered to Ann's GET of each path, and to the admin's. */
  readonly answers: Record<'admin' | 'ann', Record<string, object>>
}

/** A message that has the model make this call. */
export const asking = (name: string, input: object) => ({ content: JSON.stringify({ name, input }) })

/** Makes the call that a message asks for, and repeats anything else. */
const parrot = () =>
  scriptedModel(({ messages }) => {
    const last = messages.at(-1)!
    const text = typeof last.content === 'string' ? last.content : JSON.stringify(last.content)
    if (last.role === 'user' && text.startsWith('{')) return { calls: [JSON.parse(text)] }
    return { text: `Heard: ${text}`, usage: { inputTokens: 7, outputTokens: 3 } }
  })

export function openShop(store: string) {
  const world = { effects: [] as string[], isCoverReady: false }
  const model = parrot()
  const order = z.object({ id: z.string() })
  const gated = (verb: string) =>
    tool({
      inputSchema: order,
      needsApproval: true,
      execute({ id }) {
        world.effects.push(`${verb} ${id}`)
        return `${verb} ${id}`
      },
    })
  const hotels = createAgent({ name: 'hotels', description: 'Books rooms.', model, tools: { book: gated('booked') } })
  const tools = {
    pay: gated('paid'),
    locate: tool({ inputSchema: z.object({}), outputSchema: z.object({ city: z.string() }) }),
    hotels: hotels.asTool(),
    quote: tool({
      description: 'Price an order',
      inputSchema: order,
      effect: 'read',
      defaults: { currency: 'USD' },
      execute: ({ id }, { config }) => `${id} costs 5 ${config.currency}`,
    }),
    slogan: promptTool({ inputSchema: z.object({ topic: z.string() }), prompt: 'Praise {{topic}}.' }),
    cover: hybridTool({
      inputSchema: z.object({ topic: z.string() }),
      prompt: 'Describe {{topic}}.',
      pollMs: 50,
      maxPollMs: 50,
      processTimeoutMs: 3_600_000,
      submit() {
        world.effects.push('submitted')
        return { job: 'job-7' }
      },
      poll: ({ job }) => (world.isCoverReady ? { done: true, output: `${job}.png` } : { done: false, progress: 40 }),
    }),
  }
  const server = createServer({ model, tools, store, logger: pino({ level: 'error' }) })

  /** Someone who sends these headers. A body that is not bytes is sent as JSON. */
  function caller(headers: Record<string, string> = {}) {
    async function send(method: string, path: string, body?: object) {
      const isBytes = body instanceof Uint8Array
      const response = await server.fetch(
        new Request(`http://localhost/api${path}`, {
          method,
          headers: { 'content-type': isBytes ? 'application/octet-stream' : 'application/json', ...headers },
          body: isBytes ? body : JSON.stringify(body),
        }),
      )
      if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`)
      return response
    }
    return { send, json: async (...args: Parameters<typeof send>): Promise<any> => (await send(...args)).json() }
  }

  return {
    world,
    model,
    server,
    withKey: (key: string) => caller({ authorization: `Bearer ${key}` }),
    async loggedIn(route: 'login' | 'link', body: object) {
      const { headers } = await caller().send('POST', `/auth/${route}`, body)
      return caller({ cookie: headers.get('set-cookie')!.split(';')[0]!, origin: 'http://localhost' })
    },
    async close() {
      await server.close()
      await hotels.close()
    },
  }
}
