import { afterEach, describe, expect, test } from 'vitest'
import { z } from 'zod'
import { mergeLayers, originsOf, serviceLayer } from '../../src/core/config.js'
import { mcpToolsets } from '../../src/mcp/index.js'
import { simplifySchema } from '../../src/schema/simplify.js'
import { scriptedModel } from '../../src/testing/index.js'
import { DONE, call as fragment, say, serve } from '../models/server.js'
import { anyTool, call, callThenEcho, outcomes, testAgent } from '../support/agents.js'
import { INHERITED, nested } from '../support/properties.js'

const json = JSON.stringify
const ann = { by: 'ann' }
const DEEP = JSON.parse(nested(50_000))
const TOO_DEEP = /deeper than|levels deep/
const shared = () => [Object.prototype, Object, Object.prototype.toString].map((value) => Reflect.ownKeys(value))
const before = shared()

afterEach(() => expect(shared()).toEqual(before))

describe.each(INHERITED)('%s is an ordinary', (key) => {
  const marked = { [key]: { prototype: { marked: 1 }, marked: 1 } }

  test('tool name and argument, on the wire', async () => {
    const replies = [fragment(0, 'a', key, json(marked)), say('done')]
    const { origin, requests } = await serve((response) => response.end(replies.shift() + DONE))
    const inputSchema = { type: 'object', properties: { [key]: { type: 'object' } }, required: [key] }
    const tools = { [key]: anyTool({ inputSchema, execute: (input) => input }) }
    const run = await testAgent({ model: { name: 'm', baseURL: origin }, tools }).generate('go')
    expect(json(run.calls.map(({ name, input, output }) => [name, input, output]))).toBe(json([[key, marked, marked]]))
    expect(json(requests[0]!.body.tools[0].function.parameters)).toBe(json(inputSchema))
    expect(requests[1]!.body.messages.at(-1).content).toBe(json(marked))
  })

  test('name for a tool or a field that is not there', async () => {
    const properties = { [key]: { type: 'string' } }
    const tools = {
      needs: anyTool({ inputSchema: { type: 'object', properties, required: [key] }, execute: () => 1 }),
      may: anyTool({ inputSchema: { type: 'object', properties }, execute: () => 1 }),
      closed: anyTool({ inputSchema: { type: 'object', additionalProperties: false }, execute: () => 1 }),
      zod: anyTool({ inputSchema: z.object({ marked: z.number() }), execute: () => 1 }),
    }
    const model = callThenEcho(call(key), call('needs'), call('may'), call('closed', marked), call('zod', marked))
    const run = await testAgent({ model, tools }).generate('go')
    expect(outcomes(run)).toEqual(['error', 'error', 'ok', 'error', 'error'])
    expect(run.text).toMatch(new RegExp(`no tool named "${key}".*${key}: required.*${key}: not allowed`))
  })

  test('key of the session state', async () => {
    const tools = {
      set: anyTool({ execute: (_, { setState }) => setState(marked) }),
      get: anyTool({ execute: (_, { state }) => state }),
    }
    const model = scriptedModel([{ calls: [call('set')] }, { calls: [call('get')] }, 'done'])
    const run = await testAgent({ model, tools }).generate('go')
    expect(json(run.calls[1]!.output)).toBe(json(marked))
  })

  test('key of a configuration', () => {
    const layers = { defaults: { [key]: { a: 1 } }, stored: {}, service: { [key]: { b: 2 } } }
    expect(json(mergeLayers(layers))).toBe(json({ [key]: { a: 1, b: 2 } }))
    expect(originsOf(layers).map(({ layer }) => layer)).toEqual(['defaults', 'service'])
    expect([serviceLayer({}, key), serviceLayer(marked, 'tool', {})].map((layer) => json(layer))).toEqual(['{}', '{}'])
  })

  test('code, field and setting in a catalogue file', async () => {
    const { catalogue } = testAgent({ model: scriptedModel(['ok']), catalogue: true })
    const inputSchema = { type: 'object', properties: { [key]: { type: 'string' } } }
    const tool = { code: key, description: 'd', promptCode: key, inputSchema, config: marked }
    await catalogue.import({ tools: [tool], prompts: [{ code: key, text: `{{${key}}}` }] }, ann)
    const [stored] = (await catalogue.export()).tools
    expect(json([stored?.code, stored?.inputSchema, stored?.config])).toBe(json([key, inputSchema, marked]))
    await expect(catalogue.import({ tools: [{ code: key, ...marked }] }, ann)).rejects.toThrow(
      `${key} is not an option`,
    )
  })

  test('name for an MCP server, and for a variable that is not set', () => {
    const withArgument = (text: string) =>
      mcpToolsets({ mcpServers: { [key]: { command: 'x', args: [text], ...marked } } })
    expect(withArgument('a')).toHaveLength(1)
    expect(() => withArgument(`\${${key}}`)).toThrow(`server "${key}": it refers to \${${key}}, but no`)
  })
})

describe('very deep nesting is refused by name', () => {
  test('in the session state and in an output', async () => {
    const tools = {
      set: anyTool({ execute: (_, { setState }) => setState(DEEP) }),
      get: anyTool({ execute: () => DEEP }),
    }
    const run = await testAgent({ model: callThenEcho(call('set'), call('get')), tools }).generate('go')
    expect(run.text.split('|')).toEqual([expect.stringMatching(TOO_DEEP), expect.stringMatching(TOO_DEEP)])
  })

  test.each(['config', 'metadata'])("in a run's %s", async (option) => {
    await expect(testAgent({ model: scriptedModel(['ok']) }).generate('go', { [option]: DEEP })).rejects.toThrow(
      TOO_DEEP,
    )
  })

  test("in a tool's schema or defaults", async () => {
    const start = (fields: object) => testAgent({ model: callThenEcho(call('t')), tools: { t: anyTool(fields) } })
    expect(() => start({ inputSchema: DEEP })).toThrow(TOO_DEEP)
    expect((await start({ defaults: DEEP, execute: () => 1 }).generate('go')).text).toMatch(TOO_DEEP)
  })

  test.each(['config', 'defaults', 'inputSchema', 'declared'])('in the %s of an imported tool', async (field) => {
    const { catalogue } = testAgent({ model: scriptedModel(['ok']), catalogue: true })
    const tool = { code: 't', source: 'code', kind: 'pure_tool', inputSchema: {}, declared: { description: '' } }
    const file = { tools: [{ ...tool, [field]: { description: '', ...DEEP } }] }
    await expect(catalogue.import(file, ann)).rejects.toThrow(new RegExp(`${field} must be .*levels deep`))
  })

  test('in an MCP configuration', () => {
    expect(() => mcpToolsets({ mcpServers: { a: { command: 'x', env: DEEP } } })).toThrow(TOO_DEEP)
  })
})

test.each(['anyOf', 'allOf'])('references that double at each %s are followed only so far', (keyword) => {
  const next = (at: number) => ({ $ref: `#/$defs/${at + 1}` })
  const levels = Array.from({ length: 50 }, (_, at) => [at, { [keyword]: [next(at), next(at)] }])
  const schema = { ...next(-1), properties: { a: { type: 'string' } }, $defs: Object.fromEntries(levels) }
  expect(simplifySchema(schema, 'subset')).toEqual({ type: 'object', properties: schema.properties })
})
