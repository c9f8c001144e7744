import { expect, it } from 'vitest'
import { z } from 'zod'
import { anyTool, outcomes, testAgent } from '../support/agents.js'
import { callText, describeOnLlama, llama } from './server.js'

const field = (value: unknown, root = {}) => ({ type: 'object', properties: { value }, required: ['value'], ...root })
const text = (pattern: string) => field({ type: 'string', pattern })
const zodField = (value: z.ZodType) => z.object({ value })
const node = { type: 'object', properties: { children: { type: 'array', items: { $ref: '#/$defs/node' } } } }

/** The server turns each tool's schema into a grammar. Each row has a schema and a `value` that fits it. */
const SCHEMAS: [string, any, unknown][] = [
  ['an anchored pattern', text('^[A-Z]{2}[0-9]+$'), 'AB12'],
  ['an unanchored pattern', text('[0-9]+'), 'no. 12'],
  ['a pattern with class escapes', text('^\\d+\\s\\w+$'), '12 kg'],
  ['a pattern with a lookahead', text('^(?!admin)[a-z]+$'), 'ann'],
  ['a pattern with a Unicode property', text('^\\p{L}+$'), '杭州'],
  ["zod's email", zodField(z.email()), 'ann@example.com'],
  ["zod's date and time", zodField(z.iso.datetime()), '2026-01-02T03:04:05Z'],
  ["zod's integer", zodField(z.int()), -42],
  ['a Date', zodField(z.date()), '2026-01-02T03:04:05Z'],
  ['a record', zodField(z.record(z.string(), z.number())), { a: 1 }],
  ['a tuple', zodField(z.tuple([z.string(), z.number()])), ['a', 1]],
  ['a union', zodField(z.union([z.object({ a: z.string() }), z.object({ b: z.number() })])), { b: 1 }],
  ['any value', zodField(z.unknown()), 'text'],
  ['a list of types', field({ type: ['string', 'null'] }), null],
  ['a field with only a description', field({ description: 'Anything' }), 7],
  ['a field whose schema is true', field(true), 7],
  ['not', field({ not: { type: 'string' } }), 7],
  ['an array without items', field({ type: 'array' }), [1, 'a']],
  ['a large maxLength', field({ type: 'string', maxLength: 100_000 }), 'short'],
  ['a large maxItems', field({ type: 'array', items: { type: 'number' }, maxItems: 10_000 }), [1]],
  ['an unknown format', field({ type: 'string', format: 'order-id' }), 'A1'],
  ['an enum in Chinese', field({ enum: ['晴', '雨'] }), '雨'],
  ['a recursive reference', field({ $ref: '#/$defs/node' }, { $defs: { node } }), { children: [{ children: [] }] }],
  ['a reference to the root', field({ type: 'array', items: { $ref: '#' } }), [{ value: [] }]],
  ['no properties', { type: 'object' }, 7],
  ['a record of anything', zodField(z.record(z.string(), z.unknown())), { a: 1 }],
  ['a union at the root', { anyOf: [field({ type: 'string' }), field({ type: 'number' })] }, 7],
]

describeOnLlama('a tool', () => {
  it.each(SCHEMAS)('is called when its schema has %s', async (_, inputSchema, value) => {
    const { model, refused } = await llama('strict', callText('save', { value }), 'Saved.')
    const run = await testAgent({ model, tools: { save: anyTool({ inputSchema, execute: () => 'ok' }) } }).generate(
      'Go',
    )
    expect(run, JSON.stringify(refused)).toMatchObject({ status: 'done', text: 'Saved.' })
    expect(run.calls).toMatchObject([{ input: { value }, outcome: 'ok' }])
  })

  it('is still held to a pattern that the server could not take', async () => {
    const { model } = await llama('strict', callText('save', { value: 'none' }), 'Sorry.')
    const save = anyTool({ inputSchema: text('[0-9]+'), execute: () => 'ok' })
    expect(outcomes(await testAgent({ model, tools: { save } }).generate('Go'))).toEqual(['error'])
  })
})
