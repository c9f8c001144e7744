import fc from 'fast-check'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { checkTemplate, fillTemplate } from '../../src/catalogue/template.js'
import { ToolyardError } from '../../src/core/errors.js'
import { compileSchema } from '../../src/schema/schema.js'
import { anyJson, anyObject, INHERITED, seeded, soupOf } from '../support/properties.js'

test.each([
  ['{{a}} {{ b }}', { a: '<&>{{b}}$&', b: 0 }, '<&>{{b}}$& 0'],
  ['{{主题}}：{{用户.名字}}', { 主题: '茶', 用户: { 名字: '李' } }, '茶：李'],
  ['{{list}} {{list.1}} {{map}}', { list: [1, 'b'], map: { a: null } }, '[1,"b"] b {"a":null}'],
  ['{{a.b}} {{no}} {{none}}', { 'a.b': false, none: null }, 'false  null'],
  ['[{{constructor}}{{__proto__}}{{a.length}}{{s.length}}]', { a: [], s: 'x' }, '[]'],
  ['{{__proto__.x}}', JSON.parse('{"__proto__":{"x":1}}'), '1'],
  ['{"a":{"b":{{n}}}} {{"c":1}} {{}} {{n', { n: 2 }, '{"a":{"b":2}} {{"c":1}} {{}} {{n'],
])('%s is filled', (template, input, filled) => expect(fillTemplate(template, input)).toBe(filled))

test('huge templates pass through, and a filling past the limit is refused', () => {
  for (const text of ['{'.repeat(2e6), `{{${' '.repeat(2e6)}`, '{{a'.repeat(5e5)]) {
    expect(fillTemplate(text, {}) === text).toBe(true)
  }
  expect(() => fillTemplate('{{a}}'.repeat(1000), { a: 'x'.repeat(1e6) })).toThrow(/longer than/)
})

const tree = z.object({
  name: z.string(),
  get child() {
    return tree.optional()
  },
})
const { json } = compileSchema(
  z.object({
    主题: z.string(),
    tree,
    tags: z.array(z.object({ id: z.number() })),
    free: z.record(z.string(), z.unknown()),
    either: z.union([z.object({ a: z.string() }), z.object({ b: z.string() })]).nullable(),
  }),
)

test.each(['主题', 'tree.child.child.name', 'tags.0.id', 'free.any.thing', 'either.b'])('{{%s}} is known', (path) => {
  expect(() => checkTemplate(`{{${path}}}`, json)).not.toThrow()
})

test.each(['主', '主题.x', 'tree.child.nme', 'tags.id', 'tags.0.x', 'either.c', '__proto__', 'toString', '#if x'])(
  '{{%s}} is refused by name',
  (path) => expect(() => checkTemplate(`{{主题}} {{${path}}}`, json)).toThrow(`{{${path}}}`),
)

test('a path without end and a schema that refers to itself are refused', () => {
  expect(() => checkTemplate(`{{tree${'.child'.repeat(1e5)}}}`, json)).toThrow(/not in the tool's input/)
  expect(() => checkTemplate('{{a}}', { $ref: '#' })).toThrow('{{a}}')
})

test('a place gives the value of an own field, once, and never an inherited one', () => {
  const holds = (input: Record<string, any>, name: string) => {
    const value = Object.hasOwn(input, name) ? input[name] : ''
    const text = typeof value === 'string' ? value : JSON.stringify(value)
    expect(fillTemplate(`<{{${name}}}|{{ in.${name} }}>`, { ...input, in: input })).toBe(`<${text}|${text}>`)
  }
  fc.assert(fc.property(anyObject, fc.constantFrom('a', ...INHERITED), holds), seeded(300))
})

test('any template is filled, and is accepted or refused by name, whatever the schema', () => {
  const templates = soupOf(
    ['{{', '}}', '{{a}}', '{{a.0.a}}', '{', '.', 'a', '0', ' ', '\n', '"', '$&', ...INHERITED],
    8,
  )
  const { schema } = fc.letrec<{ schema: any }>((tie) => {
    const inner = fc.oneof({ maxDepth: 2 }, anyJson, tie('schema'))
    const $ref = fc.constantFrom('#', '#/items', '#/properties/a', '#/__proto__', 'elsewhere')
    const fields = { $ref, type: anyJson, items: inner, anyOf: fc.tuple(inner), properties: fc.record({ a: inner }) }
    return { schema: fc.record({ ...fields, patternProperties: anyJson }, { requiredKeys: [] }) }
  })
  const holds = (template: string, input: any, inputSchema: any) => {
    const filled = fillTemplate(template, input)
    if (!template.includes('}}')) expect(filled).toBe(template)
    try {
      checkTemplate(template, inputSchema)
    } catch (error) {
      expect(error).toBeInstanceOf(ToolyardError)
      expect(String(error)).toMatch(/names \{\{/)
    }
  }
  fc.assert(fc.property(templates, anyJson, schema, holds), seeded(300))
})
