import { toStandardJsonSchema } from '@valibot/to-json-schema'
import { jsonSchema, zodSchema } from 'ai'
import * as v from 'valibot'
import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import { z as z3 } from 'zod/v3'
import { repairNearMiss } from '../../src/schema/schema.js'
import { anyTool, call, callThenEcho, journalOf, outcomes, pendingId, testAgent } from '../support/agents.js'

vi.spyOn(process, 'emitWarning').mockImplementation(() => {})

const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest })
const [number, string] = [{ type: 'number' }, { type: 'string' }]
const list = (items) => ({ type: 'array', items })
const tagged = (kind, size) => object({ kind: { const: kind }, size }, { required: ['kind'] })

describe('a near miss', () => {
  it.each([
    [number, '-1.50', -1.5],
    [{ type: 'boolean' }, 'false', false],
    [{ enum: [1, 2] }, '2', 2],
    [{ type: ['integer', 'null'] }, 'null', null],
    [list(object({ n: number })), '[{"n":"1"},{"n":null}]', [{ n: 1 }, {}]],
    [{ prefixItems: [string, number] }, ['1', '1'], ['1', 1]],
    [{ additionalProperties: number }, { a: '1' }, { a: 1 }],
    [{ anyOf: [number, list(number)] }, '[1]', [1]],
    [{ oneOf: [tagged('a', number), tagged('b', string)] }, { kind: 'a', size: '1' }, { kind: 'a', size: 1 }],
    [{ allOf: [object({ a: number }), object({ b: number })] }, { a: '1', b: null }, { a: 1 }],
    [object({ n: number, next: { $ref: '#' } }), { next: { next: null, n: '1' } }, { next: { n: 1 } }],
    [object({ a: { ...string, nullable: true }, b: string }), { a: null, b: null }, { a: null }],
  ])('of %j reads %j as %j', (schema, sent, repaired) => {
    const before = structuredClone(sent)
    expect(repairNearMiss(schema, sent as any)).toEqual(repaired)
    expect(sent).toEqual(before)
  })

  it.each([
    ...['007', '1e3', '', ' 1', '0x10', '1,000', '9007199254740993', '0.12345678901234567890'].map((text) => [
      number,
      text,
    ]),
    ...['[1', '[9007199254740993]', '[1e999]', '[{"a":1,"a":2}]', 'a', 1].map((value) => [list({}), value]),
    [list({}), '['.repeat(100_000) + ']'.repeat(100_000)],
    [{ type: 'integer' }, '1.5'],
    [{ type: 'boolean' }, 'yes'],
    [string, 1],
    [{ type: ['string', 'number'] }, '1'],
    [{ enum: ['red'] }, 'RED'],
    [list(number), [1, null]],
    [object({ a: number }), { a: '' }],
    [object({ a: number }, { required: ['a'] }), { a: null }],
    [object({}, { additionalProperties: false }), { misspelt: null }],
    [{ anyOf: [object({ a: number, b: string }), object({ a: string, b: number })] }, { a: '1', b: '2' }],
    [{ $ref: '#' }, '1'],
  ])('is not guessed at (%#)', (schema, sent) => {
    expect(repairNearMiss(schema as any, sent as any)).toBe(sent)
  })

  it('is repaired 60 levels down a recursive union', () => {
    const branch = (name) => object({ next: { $ref: '#' }, n: number, [name]: string })
    const nest = (leaf, depth) => (depth ? { next: nest(leaf, depth - 1) } : leaf)
    expect(repairNearMiss({ anyOf: [branch('a'), branch('b')] }, nest({ n: '1' }, 60))).toEqual(nest({ n: 1 }, 60))
  })

  it('keeps __proto__ as a field', () => {
    const repaired = repairNearMiss(object({ n: number }), JSON.parse('{"__proto__":{"x":1},"n":"1"}'))
    expect(JSON.stringify(repaired)).toBe('{"__proto__":{"x":1},"n":1}')
  })
})

const plain = object({ id: string, n: number, rows: list(object({ note: string })) }, { required: ['id', 'n'] })
const inZod = (z) =>
  z.object({ id: z.string(), n: z.number(), rows: z.array(z.object({ note: z.string().optional() })) })
const inValibot = v.object({ id: v.string(), n: v.number(), rows: v.array(v.object({ note: v.optional(v.string()) })) })

describe.each<[string, any]>([
  ['JSON Schema', plain],
  ['Zod 4', inZod(z)],
  ['Zod 3', inZod(z3)],
  ['Valibot', inValibot],
  ['wrapped Valibot', toStandardJsonSchema(inValibot)],
  ['jsonSchema()', jsonSchema(plain as any)],
  ['zodSchema() of Zod 3', zodSchema(inZod(z3))],
])('a call to a tool with %s', (_, inputSchema) => {
  const sent = { id: '7', n: '2', rows: '[{"note":null}]' }
  const repaired = { id: '7', n: 2, rows: [{}] }

  it('is journalled, approved and run with the repaired input', async () => {
    const [needsApproval, execute] = [vi.fn((_) => true), vi.fn((_) => 'ok')]
    const agent = testAgent({
      model: callThenEcho(call('t', sent)),
      tools: { t: { inputSchema, needsApproval, execute } },
    })
    const waiting = await agent.generate('go', { threadId: 't' })
    expect((await agent.approve(pendingId(waiting), { input: sent })).status).toBe('invalid')
    await agent.approve(pendingId(waiting))
    const run = await agent.wait('t')
    const proposed = (await journalOf(agent, 't')).find(({ type }) => type === 'call.proposed')
    const seen = [proposed.input, waiting.pending[0]!.input, run.calls[0]!.input]
    expect([...seen, needsApproval.mock.calls[0]![0], execute.mock.calls[0]![0]]).toEqual(Array(5).fill(repaired))
  })

  it('is told only of the fault that remains', async () => {
    const model = callThenEcho(call('t', { ...sent, id: 7 }))
    const run = await testAgent({ model, tools: { t: { inputSchema, execute: () => 'ok' } } }).generate('go')
    expect(run.calls[0]).toMatchObject({
      input: { ...sent, id: 7 },
      error: expect.stringMatching(/^Invalid input. id: [^;]*$/),
    })
  })
})

it('does not read the fields that no schema describes', () => {
  const unknown = vi.fn()
  const input = Object.defineProperty({ n: 'many' }, 'other', { get: unknown, enumerable: true })
  expect(repairNearMiss({ type: 'object', properties: { n: number }, additionalProperties: false }, input)).toBe(input)
  expect(unknown).not.toHaveBeenCalled()
})

describe('the repaired input', () => {
  const t = anyTool({ inputSchema: object({ n: number }), effect: 'read', execute: (input) => input })

  it('is what a direct run gets', async () => {
    expect((await testAgent({ model: callThenEcho(), tools: { t } }).runTool('t', { n: '1' })).data).toEqual({ n: 1 })
  })

  it('is what an early start gets', async () => {
    const execute = vi.fn((input) => input)
    const model = {
      id: 'test:slow',
      async respond({ messages }, { onDelta }) {
        if (messages.length > 1) return { text: 'ok', calls: [] }
        onDelta({ type: 'call', index: 0, name: 't', text: '{"n":"1"}' })
        await vi.waitFor(() => expect(execute).toHaveBeenCalled())
        return { text: '', calls: [call('t', { n: '1' })] }
      },
    }
    const run = await testAgent({ model: model as any, tools: { t: { ...t, execute } }, earlyStart: true }).generate(
      'go',
    )
    expect(run.calls).toMatchObject([{ input: { n: 1 }, output: { n: 1 } }])
    expect([outcomes(run), execute.mock.calls.length]).toEqual([['ok'], 1])
  })
})
