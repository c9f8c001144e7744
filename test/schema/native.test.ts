import { toStandardJsonSchema } from '@valibot/to-json-schema'
import { zodSchema } from 'ai'
import * as v from 'valibot'
import { describe, expect, it, vi } from 'vitest'
import { z } from 'zod'
import * as mini from 'zod/mini'
import { z as z3 } from 'zod/v3'
import { threadTool } from '../../src/index.js'
import { checkJson, compileSchema, describeIssues } from '../../src/schema/schema.js'
import { offerOf } from '../../src/tools/offer.js'
import { call, callThenEcho, pendingId, testAgent } from '../support/agents.js'

vi.spyOn(process, 'emitWarning').mockImplementation(() => {})

const AT = '2031-05-06T09:00:00+02:00'
const at = new Date(AT)
const written = (lib) =>
  lib.object({
    at: lib.date(),
    text: lib.string(),
    until: lib.optional(lib.nullable(lib.date())),
    id: lib.bigint(),
    days: lib.set(lib.date()),
    counts: lib.map(lib.number(), lib.array(lib.bigint())),
    either: lib.union([lib.number(), lib.object({ on: lib.date() })]),
  })
const sent = { at: AT, text: AT, until: AT, id: 5, days: [AT], counts: [[1, [2]]], either: { on: AT } }
const real = { at, text: AT, until: at, id: 5n, days: new Set([at]), counts: new Map([[1, [2n]]]), either: { on: at } }

async function read(schema, value) {
  const checked = await compileSchema(schema).check(value)
  return checked.ok ? checked.value : describeIssues(checked.issues)
}

describe.each<[string, any]>([
  ['Zod 4', written(z)],
  ['Zod Mini', written(mini)],
  ['Zod 3', written(z3)],
  ['zodSchema() of Zod 3', zodSchema(written(z3))],
  ['Valibot', written(v)],
  ['wrapped Valibot', toStandardJsonSchema(written(v))],
])('native types in %s', (_, inputSchema) => {
  it('are shown in a form that JSON can satisfy', () => {
    const json: any = offerOf({ t: { inputSchema } }).specs[0]!.inputSchema
    expect(json.properties.at).toEqual({ type: 'string', format: 'date-time' })
    expect(checkJson(json, sent)).toEqual([])
    expect(JSON.stringify(json)).not.toContain('toolyard')
  })

  it('reach execute as real values, after an edit too', async () => {
    const execute = vi.fn((_) => 'ok')
    const model = callThenEcho(call('t', sent))
    const agent = testAgent({ model, tools: { t: { inputSchema, needsApproval: true, execute } } })
    const waiting = await agent.generate('go', { threadId: 't' })
    expect(waiting.pending[0]!.input).toEqual(sent)
    await agent.approve(pendingId(waiting), { input: { ...sent, id: 6 } })
    await agent.wait('t')
    expect(execute.mock.calls[0]![0]).toEqual({ ...real, id: 6n })
  })

  it('take a day alone, but no date that is unclear or does not exist', async () => {
    const calls = ['2031-05-06', '2031-02-30T09:00:00Z', '2031-05-06T09:00:00', '5/6/2031'].map((at) =>
      call('t', { ...sent, at }),
    )
    const tools = { t: { inputSchema, execute: ({ at }) => at.toISOString() } }
    const run = await testAgent({ model: callThenEcho(...calls), tools }).generate('go')
    const refusal = expect.stringMatching(/^Invalid input. at: expected a date and time[^;]*$/)
    expect(run.calls.map(({ output, error }) => output ?? error)).toEqual([
      '2031-05-06T00:00:00.000Z',
      refusal,
      refusal,
      refusal,
    ])
  })
})

describe('a native type', () => {
  const tree: any = z.object({
    at: z.date(),
    get kids() {
      return z.set(tree)
    },
  })
  const lazy: any = z3.lazy(() => z3.object({ at: z3.date(), next: lazy.optional() }))

  it.each<[any, unknown, unknown]>([
    [z.bigint(), '9007199254740993', 9007199254740993n],
    [z.bigint().min(1n).default(2n), '3', 3n],
    [z.bigint(), 2 ** 60, expect.stringContaining('digits as a string')],
    [z.map(z.string(), z.date()), { a: AT }, new Map([['a', at]])],
    [
      z.map(z.number(), z.number()),
      [
        [1, 1],
        [1, 2],
      ],
      expect.stringContaining('no key twice'),
    ],
    [z.set(z.object({ n: z.number() })), [{ n: 'x' }], 'n: expected number, received string'],
    [z.date().min(new Date('2040-01-01')), AT, expect.stringContaining('Too small')],
    [z.union([z.date(), z.string()]), AT, AT],
    [z.union([z.email(), z.date()]), AT, at],
    [z.preprocess((text) => new Date(`${text}`.slice(0, 10)), z.date()), AT, new Date('2031-05-06')],
    [z.object({ at: z.date(), days: z.set(z.date()) }), { at, days: new Set([at]) }, { at, days: new Set([at]) }],
    [tree, { at: AT, kids: [{ at: AT, kids: [] }] }, { at, kids: new Set([{ at, kids: new Set() }]) }],
    [lazy, { at: AT, next: { at: AT } }, { at, next: { at } }],
    [toStandardJsonSchema(v.pipe(v.date(), v.minValue(new Date(0)))), AT, at],
  ])('is read from its JSON form (%#)', async (schema, json, expected) => {
    expect(await read(schema, json)).toEqual(expected)
  })

  it('leaves a lazy schema that cannot be outlined working', async () => {
    const endless = () => z3.lazy(() => z3.object({ next: endless().optional() }))
    const byInput = v.object({ a: v.lazy((input: any) => (input.length > 1 ? v.string() : v.never())) })
    expect([await read(endless(), { next: {} }), await read(byInput, { a: 'ab' })]).toEqual([{ next: {} }, { a: 'ab' }])
  })

  it("fits a client's result", async () => {
    const tools = { t: { inputSchema: z.object({}), outputSchema: z.object({ at: z.date() }) } }
    const agent = testAgent({ model: callThenEcho(call('t')), tools })
    const id = pendingId(await agent.generate('go'))
    expect((await agent.resolve(id, { at: 'soon' })).status).toBe('invalid')
    expect((await agent.resolve(id, { at: AT })).status).toBe('accepted')
  })

  it('reaches a worker thread', async () => {
    const t = threadTool({ module: new URL('./kinds.mjs', import.meta.url), inputSchema: written(z) })
    const run = await testAgent({ model: callThenEcho(call('t', sent)), tools: { t } }).generate('go')
    expect(run.calls[0]!.output).toMatchObject({ at: 'Date', id: 'BigInt', days: 'Set', counts: 'Map' })
  })
})
