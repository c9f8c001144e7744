import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

/** A loopback model in OpenAI's format, for the length of test `t`. It makes one call, then repeats the result. */
export async function modelCalling(t, name, input) {
  const server = createServer(async (request, response) => {
    const last = (await json(request)).messages.at(-1)
    const call = { index: 0, id: 'call_1', type: 'function', function: { name, arguments: JSON.stringify(input) } }
    const choice =
      last.role === 'tool'
        ? { delta: { content: `The tool said: ${last.content}` }, finish_reason: 'stop' }
        : { delta: { tool_calls: [call] }, finish_reason: 'tool_calls' }
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    response.end(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`)
  })
  t.after(() => server.close().closeAllConnections())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return `http://127.0.0.1:${server.address().port}/v1`
}
