import { describe, expect, it } from 'vitest'
import { z } from 'zod'
import { compileSchema } from '../../src/schema/schema.js'
import { simplifySchema } from '../../src/schema/simplify.js'

const ANY = { description: 'Any JSON value' }
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest })
const sent = (field, dialect, rest = {}) => (simplifySchema(object({ field }, rest), dialect) as any).properties.field

describe.each(['full', 'subset'])('the %s dialect', (dialect) => {
  it.each([
    ['^[a-z]+$', '^[a-z]+$'],
    ['^\\d{3}-\\d{4}$', '^[0-9]{3}-[0-9]{4}$'],
    ['^(?:[\\w\\.\\-]+|a\\/b)\\.x$', '^([A-Za-z0-9_.-]+|a/b)\\.x$'],
  ])('sends the pattern %s as %s', (pattern, portable) => {
    expect(sent({ type: 'string', pattern }, dialect)).toEqual({ type: 'string', pattern: portable })
  })

  it.each(['\\d{3}', '^a', '^a\\$', '^a|b$', '^(?!x).+$', '^\\p{L}+$', '^[\\s]$', '^(a)\\1$', '^a+?$', '^a{1,5000}$'])(
    'tells the pattern %s in words',
    (pattern) => {
      expect(sent({ type: 'string', description: 'A code.', pattern }, dialect)).toEqual({
        type: 'string',
        description: `A code.\nExpected: text that matches /${pattern}/.`,
      })
    },
  )

  it('has no boolean schema, undeclared required name or huge length', () => {
    const schema = object({ any: true, never: false, text: { maxLength: 5000 } }, { required: ['id'] })
    expect(simplifySchema(schema, dialect as any)).toEqual(
      object({ any: ANY, text: { description: 'Expected: at most 5000 characters.' }, id: ANY }, { required: ['id'] }),
    )
  })
})

describe('the full dialect', () => {
  it('writes the bounds of draft 4 as numbers', () => {
    expect(sent({ minimum: 1, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false }, 'full')).toEqual({
      exclusiveMinimum: 1,
      maximum: 5,
    })
  })

  it('points every reference into $defs', () => {
    const properties = { a: { $ref: '#money' }, b: { $ref: '#/definitions/m' }, c: { $ref: '#/properties/d' }, d: {} }
    const schema = object(properties, { definitions: { m: { $anchor: 'money', type: 'number' } } })
    const money = { $ref: '#/$defs/money' }
    expect(simplifySchema(schema, 'full')).toEqual(
      object(
        { a: money, b: money, c: { $ref: '#/$defs/d' }, d: ANY },
        { $defs: { money: { type: 'number' }, d: ANY } },
      ),
    )
  })

  it('leaves data that looks like a schema alone', () => {
    const field = { type: 'object', default: { pattern: 'x', $ref: '#' }, additionalProperties: false }
    expect(sent(field, 'full')).toEqual(field)
  })
})

describe('the minimal dialect', () => {
  it.each([
    [z.int().min(1), { type: 'integer', description: 'Expected: at least 1.' }],
    [z.email(), { type: 'string', description: 'Expected: the format email.' }],
    [z.enum(['a', 'b']).nullable(), { type: 'string', enum: ['a', 'b'], description: 'Expected: string or null.' }],
    [z.union([z.number(), z.string()]), { type: 'number', description: 'Expected: number or string.' }],
    [z.array(z.unknown()), { type: 'array', items: { type: 'string', description: 'Expected: any JSON value.' } }],
    [z.tuple([z.number(), z.number()]), expect.objectContaining({ type: 'array', items: { type: 'number' } })],
    [
      z.union([z.object({ kind: z.literal('a'), x: z.number() }), z.object({ kind: z.literal('b') })]),
      object({ kind: { type: 'string', enum: ['a', 'b'] }, x: { type: 'number' } }, { required: ['kind'] }),
    ],
  ])('gives each node one type (%#)', (field, expected) => {
    expect(sent(compileSchema(field).json, 'minimal')).toEqual(expected)
  })

  it('ends a recursive schema', () => {
    const text = JSON.stringify(
      simplifySchema(object({ next: { anyOf: [{ $ref: '#' }, { type: 'null' }] } }), 'minimal'),
    )
    expect(text).not.toMatch(/\$ref|\$defs|anyOf/)
    expect(text.length).toBeLessThan(500)
  })
})

it.each([
  [{ type: 'object' }, true],
  [{ type: 'object', additionalProperties: {} }, true],
  [{ type: 'object', required: ['id'] }, true],
  [{ type: 'object', additionalProperties: false }, false],
  [{ type: 'object', properties: {} }, undefined],
])('a schema that lists no properties still allows what it did: %j', (schema, allowed) => {
  expect(simplifySchema(schema, 'full').additionalProperties).toBe(allowed)
})
