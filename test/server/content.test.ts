import { expect, it, vi } from 'vitest'
import { resultOf } from '../../src/client/calls.js'
import { anyTool, call, callThenEcho, eventually } from '../support/agents.js'
import { testServer } from '../support/server.js'

const ID = '9007199254740993'

async function waitingOn(fields = {}) {
  const { ann } = await testServer({ model: callThenEcho(call('get')), tools: { get: anyTool(fields) } })
  const { calls } = await ann.say(await ann.session())
  const path = `/api/calls/${calls[0].id}`
  const expectOutput = (output: unknown) =>
    eventually(async () => expect(JSON.stringify(await ann.json(200, 'GET', path))).toContain(JSON.stringify(output)))
  return { ann, path, expectOutput }
}

it('keeps the digits of a large number in a result', async () => {
  const { ann, path, expectOutput } = await waitingOn()
  await ann.json(200, 'POST', `${path}/result`, `{"output":{"id":${ID},"count":7}}`)
  await expectOutput({ id: ID, count: 7 })
})

it('reads a body in its stated charset', async () => {
  const { ann, path, expectOutput } = await waitingOn()
  const body = Buffer.from('{"output":"\xb1\xb1\xbe\xa9"}', 'latin1')
  await ann.json(200, 'POST', `${path}/result`, body, { 'content-type': 'application/json; charset=GBK' })
  await expectOutput('北京')
})

it("refuses a large number in a tool's input, wherever it comes from", async () => {
  const execute = vi.fn()
  const { ann, path } = await waitingOn({ execute, needsApproval: true })
  const input = `{"id":${ID}}`
  for (const [route, body] of [
    [`${path}/approve`, `{"input":${input}}`],
    ['/api/tools/get/run', `{"input":${input}}`],
    ['/api/mcp', `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get","arguments":${input}}}`],
    ['/api/ag-ui', `{"resume":[{"payload":{"approved":true,"editedArgs":${input}}}]}`],
  ] as const) {
    expect((await ann.json(422, 'POST', route, body)).detail).toMatch(/\.id: This number is too large/)
  }
  expect(execute).not.toHaveBeenCalled()
})

it("takes the bounds of a 64-bit integer in a client's tool", async () => {
  const { ann } = await testServer()
  const schema = '{"type":"object","properties":{"id":{"type":"integer","maximum":9223372036854775807}}}'
  const body = `{"content":"Hi","tools":[{"name":"get","inputSchema":${schema}}]}`
  expect(await ann.json(200, 'POST', `${await ann.session()}/messages?wait=true`, body)).toMatchObject({
    status: 'done',
  })
})

it("labels an upload by its bytes, and keeps a text's charset", async () => {
  const { ann } = await testServer()
  const typeOf = async (name: string, hex: string, type: string) =>
    (await ann.json(200, 'PUT', `/api/artifacts/${name}`, Buffer.from(hex, 'hex'), { 'content-type': type })).mediaType
  expect(await typeOf('a.jpg', '89504e470d0a1a0a0000', 'image/jpeg')).toBe('image/png')
  expect(await typeOf('a.csv', 'b1b1bea9', 'application/octet-stream; charset=gbk')).toBe('text/csv; charset=gbk')
})

it("cuts the long text of a client tool's body, and keeps all of it as a file", async () => {
  const model = callThenEcho(call('get'))
  const { ann } = await testServer({ model, tools: { get: anyTool({}) } })
  const { calls } = await ann.say(await ann.session())
  const result = await resultOf({ log: new Blob(['tide '.repeat(30_000)]) })
  await ann.json(200, 'POST', `/api/calls/${calls[0].id}/result`, result)
  await eventually(() => expect(model.requests).toHaveLength(2))
  expect(model.requests[1].messages.at(-1)).toMatchObject({
    content: expect.stringMatching(/^\{"log":"tide .*Cut after 100000 of 150000 characters/),
    files: [{ mediaType: 'application/octet-stream; type="text/plain"' }],
  })
})
