import { expect, it } from 'vitest'
import { declarationsOf } from '../../src/code/declarations.js'
import type { JsonObject } from '../../src/index.js'

const declare = (inputSchema: JsonObject) => declarationsOf([{ name: 'f', description: '', inputSchema }])

it.each<[JsonObject, string]>([
  [{}, 'unknown'],
  [{ type: ['string', 'null'] }, 'string | null'],
  [{ type: 'array', items: { enum: ['a', 1] } }, '("a" | 1)[]'],
  [{ prefixItems: [{ type: 'string' }], items: { type: 'boolean' } }, '[string, ...boolean[]]'],
  [{ type: 'object', additionalProperties: { type: 'number' } }, '{ [key: string]: number }'],
  [{ properties: { 'a-b': { const: 1 }, c: {} }, required: ['c'] }, '{ "a-b"?: 1; c: unknown }'],
  [{ allOf: [{ type: 'string' }, { anyOf: [{ const: 'a' }, { const: 'b' }] }] }, 'string & ("a" | "b")'],
  [
    { properties: { n: { type: 'integer', minimum: 1, description: 'a */ b' } } },
    '{ /** a *\\/ b @integer @minimum 1 */ n?: number }',
  ],
])('writes %j', (schema, type) => {
  expect(declare(schema)).toContain(`f(input: ${type}): Promise<unknown>`)
})

it('names a type that refers to itself', () => {
  const $defs = { node: { properties: { next: { $ref: '#/$defs/node' } } } }
  expect(declare({ $ref: '#/$defs/node', $defs })).toContain('type Node = { next?: Node }')
})

it('shares a named type only between schemas that agree on it', () => {
  const id = (type: string) => ({ $ref: '#/$defs/id', $defs: { id: { type } } })
  const text = declarationsOf([
    { name: 'a', description: '', inputSchema: id('string'), outputSchema: id('string') },
    { name: 'b', description: '', inputSchema: id('number') },
  ])
  expect(text).toBe(
    'type Id = string\ntype Id2 = number\ndeclare const tools: {\na(input: Id): Promise<Id>\nb(input: Id2): Promise<unknown>\n}',
  )
})
