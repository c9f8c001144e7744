import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'
import type { ModelDelta, ModelRequest } from '../../src/core/model.js'
import { type ModelSettings, resolveModel } from '../../src/models/resolve.js'

export const DONE = 'data: [DONE]\n\n'
export const event = (body: unknown) => `data: ${JSON.stringify(body)}\n\n`
export const delta = (part: object) => event({ choices: [{ index: 0, delta: part }] })
export const say = (...pieces: string[]) => pieces.map((content) => delta({ content })).join('')
export const finish = (reason = 'stop') => event({ choices: [{ delta: {}, finish_reason: reason }] })
export const whole = (message: object) => JSON.stringify({ choices: [{ message, finish_reason: 'stop' }] })
export const entry = (index?: number, id?: string, name?: string, args?: unknown) => ({
  index,
  id,
  function: { name, arguments: args },
})
export const call = (...fields: Parameters<typeof entry>) => delta({ tool_calls: [entry(...fields)] })
export const toolsNamed = (...names: string[]) =>
  names.map((name) => ({ name, description: name, inputSchema: { type: 'object' } }))

export const TOOLS = toolsNamed('find_book', 'lend')

type Answer = string | ((response: ServerResponse, request: IncomingMessage) => unknown)

/** A loopback server for the length of one test. */
export async function serve(answer: Answer = say('ok') + DONE) {
  const requests: { url?: string; headers: IncomingMessage['headers']; body: any }[] = []
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString())
    requests.push({ url: request.url, headers: request.headers, body })
    if (typeof answer === 'string') response.end(answer)
    else answer(response, request)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { server, requests, origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}` }
}

/** A model in front of such a server. */
export async function connect(answer?: Answer, settings: Partial<ModelSettings> = {}) {
  const { origin, requests } = await serve(answer)
  const model = resolveModel({ name: 'm', baseURL: origin, apiKey: 'sk-very-secret', ...settings })
  const deltas: ModelDelta[] = []
  const ask = (request: Partial<ModelRequest> = {}, signal = new AbortController().signal) =>
    model.respond(
      { messages: [{ role: 'user', content: 'go' }], tools: TOOLS, ...request },
      { abortSignal: signal, onDelta: (piece) => deltas.push(piece) },
    )
  const send = async (request?: Partial<ModelRequest>) => {
    await ask(request)
    return requests.at(-1)!.body
  }
  return { model, requests, deltas, ask, send }
}

export const replyTo = async (answer: Answer) => (await connect(answer)).ask()
