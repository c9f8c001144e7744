import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseJson } from '../../src/core/exact-json.js'
import { readJsonReply } from '../../src/schema/json-reply.js'
import { toJson } from '../../src/support/to-json.js'
import { anyJson, seeded } from './properties.js'

test('plain values are copied as JSON would copy them', () => {
  const values = fc.oneof(
    anyJson,
    fc.anything({ withDate: true, withBoxedValues: true, withNullPrototype: true, withSparseArray: true }),
  )
  const holds = (value: unknown) => void expect(toJson([value], 'It')).toEqual(JSON.parse(JSON.stringify([value])))
  fc.assert(fc.property(values, holds), seeded(300))
})

test.each([
  [new Map([['a', new Set([1n])]]), { a: ['1'] }],
  [new Map([[{ id: 1 }, 'a']]), [[{ id: 1 }, 'a']]],
  [new Map([['a', 1]]).values(), [1]],
  [new Headers({ a: '1' }), { a: '1' }],
  [new URLSearchParams('a=1&a=2'), 'a=1&a=2'],
  [/a/g, '/a/g'],
  [
    new AggregateError([new Error('b')], 'a'),
    { name: 'AggregateError', message: 'a', errors: [{ name: 'Error', message: 'b' }] },
  ],
  [Promise.resolve(), '[Promise]'],
  [new WeakMap(), '[WeakMap]'],
])('%# is not lost as an empty object', (value, json) => {
  expect(toJson({ value }, 'It')).toEqual({ value: json })
})

test('every whole number keeps its digits, and no string changes', () => {
  const holds = (id: bigint, text: string) => {
    const said = `${text}\\"${id}`
    const read = parseJson(`{"text":${JSON.stringify(said)},"ids":[${id}]}`) as any
    expect([read.text, String(read.ids[0])]).toEqual([said, String(id)])
  }
  fc.assert(fc.property(fc.bigInt({ min: -(2n ** 64n), max: 2n ** 64n }), fc.string(), holds), seeded(300))
  expect(parseJson('[9007199254740991, 0.12345678901234567890, 1e300, 1e999]')).toEqual([
    2 ** 53 - 1,
    0.12345678901234568,
    1e300,
    '1e999',
  ])
})

test("a large number in a model's answer keeps its digits, or the problem names it", async () => {
  const text = '{"id":9007199254740993}'
  expect(await readJsonReply(text, (value) => ({ ok: true, value }))).toEqual({ output: { id: '9007199254740993' } })
  const refused = await readJsonReply(text, () => ({
    ok: false,
    issues: [{ path: 'id', message: 'must be a number' }],
  }))
  expect(refused).toEqual({ problem: expect.stringContaining('9007199254740993 is too large') })
})
