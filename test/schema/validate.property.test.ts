import { validate } from '@cfworker/json-schema'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { checkJson } from '../../src/schema/schema.js'

const name = fc.constantFrom('a', 'b', 'c')
const names = fc.uniqueArray(name)
const count = fc.nat(3)
const number = fc.constantFrom(-1, 0, 0.1, 0.3, 1, 2, 2.5, 1e21)
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.constantFrom(null, true, '', 'a', 'ab', '1', '😀', '2031-05-06'), number),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(name, tie('value'), { noNullPrototype: true }),
  ),
}))
const type = fc.constantFrom('object', 'array', 'string', 'number', 'integer', 'boolean', 'null')
const keywords = (all: Record<string, fc.Arbitrary<unknown>>) =>
  fc.oneof(...Object.entries(all).map(([keyword, rule]) => rule.map((drawn) => ({ [keyword]: drawn }))))
const leaf = keywords({
  type: fc.oneof(type, fc.uniqueArray(type, { minLength: 1 })),
  const: value,
  enum: fc.array(value, { maxLength: 4 }),
  required: names,
  dependentRequired: fc.dictionary(name, names),
  uniqueItems: fc.boolean(),
  pattern: fc.constantFrom('^a', 'b$'),
  format: fc.constant('date'),
  multipleOf: fc.constantFrom(0.1, 0.5, 2),
  ...Object.fromEntries(['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'].map((key) => [key, number])),
  ...Object.fromEntries(
    ['Length', 'Items', 'Properties'].flatMap((of) => [`min${of}`, `max${of}`].map((key) => [key, count])),
  ),
})

function schemaOf(depth: number): fc.Arbitrary<object> {
  if (depth === 0) return leaf
  const inner = fc.oneof({ weight: 6, arbitrary: schemaOf(depth - 1) }, { weight: 1, arbitrary: fc.boolean() })
  const part = fc.oneof(inner, inner, fc.constant({ $ref: '#' }))
  const list = fc.array(inner, { minLength: 1, maxLength: 3 })
  const each = (words: string, rule: fc.Arbitrary<unknown>) =>
    Object.fromEntries(words.split(' ').map((key) => [key, rule]))
  const branching = keywords({
    ...each('anyOf oneOf allOf prefixItems', list),
    ...each('not propertyNames', inner),
    ...each('items additionalProperties contains', part),
    ...each('properties patternProperties', fc.dictionary(name, part)),
    dependentSchemas: fc.dictionary(name, inner),
  })
  const conditional = fc.record(each('if then else', inner))
  const tuple = fc.record({ items: list, additionalItems: part })
  const parts = fc.array(fc.oneof(leaf, branching, branching, branching, conditional, tuple), { maxLength: 3 })
  return parts.map((all) => Object.assign({}, ...all))
}

// The other validator lets a subschema see what its siblings evaluated, so these keywords are drawn only at the root.
const rest = fc.record({ unevaluatedProperties: leaf, unevaluatedItems: leaf }, { requiredKeys: [] })

it('accepts exactly what an independent validator accepts', () => {
  const agrees = fc.property(schemaOf(2), rest, fc.array(value, { minLength: 8 }), (drawn, others, values) => {
    const text = JSON.stringify({ ...drawn, ...others })
    const schema = JSON.parse(text)
    for (const one of values) expect(checkJson(schema, one).length === 0).toBe(validate(one, JSON.parse(text)).valid)
  })
  fc.assert(agrees, { seed: 17, numRuns: 300 })
})
