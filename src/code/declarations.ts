// Tools as TypeScript, which takes fewer tokens than their JSON Schemas.

import { isRecord, type JsonObject } from '../core/json.js'
import type { ToolSpec } from '../core/model.js'
import { referredTo } from '../schema/pointer.js'

export interface Signature extends ToolSpec {
  readonly outputSchema?: JsonObject
}

type Node = Record<string, unknown>
/** Gives the type of a schema, as the members of a union. */
type Visit = (schema: unknown) => string[]

const MAX_DEPTH = 24
const NOTED = ['format', 'pattern', 'minimum', 'maximum', 'minLength', 'maxLength', 'minItems', 'maxItems', 'default']

/** Declares `tools`. What a schema refers to becomes a named type, which is written once however many tools have it. */
export function declarationsOf(signatures: readonly Signature[]): string {
  const aliases = new Map<string, string>()

  function typeOf(root: JsonObject): string {
    const names = new Map<unknown, string>()
    let depth = 0

    function nameOf(reference: string): string {
      const target = referredTo(reference, root)
      if (target === undefined) return 'unknown'
      const known = names.get(target)
      if (known) return known
      const word = reference.slice(reference.lastIndexOf('/') + 1).replace(/\W/g, '') || 'Root'
      const base = word.replace(/^\d/, 'T$&').replace(/^./, (first) => first.toUpperCase())
      let name = base
      for (let count = 2; aliases.has(name); count++) name = base + count
      names.set(target, name)
      aliases.set(name, '')
      const type = visit(target).join(' | ')
      // A type that refers to itself has its new name in it, so it never equals an earlier one.
      if (name !== base && aliases.get(base) === type) {
        aliases.delete(name)
        names.set(target, base)
        return base
      }
      aliases.set(name, type)
      return name
    }

    function visit(schema: unknown): string[] {
      if (schema === false) return ['never']
      if (!isRecord(schema) || depth >= MAX_DEPTH) return ['unknown']
      depth++
      const parts = [
        typeof schema.$ref === 'string' ? [nameOf(schema.$ref)] : [],
        ownTypes(schema, visit),
        ...[schema.anyOf, schema.oneOf].map((members) => listOf(members).flatMap(visit)),
        ...listOf(schema.allOf).map(visit),
      ].filter((union) => union.length > 0 && !union.includes('unknown'))
      depth--
      const types = parts.length > 1 ? [parts.map((union) => grouped(union)).join(' & ')] : parts[0]
      return types ? [...new Set(schema.nullable === true ? [...types, 'null'] : types)] : ['unknown']
    }

    return visit(root).join(' | ')
  }

  const methods = signatures.map(({ name, description, inputSchema, outputSchema }) => {
    const output = outputSchema ? typeOf(outputSchema) : 'unknown'
    const method = `${keyOf(name)}(input: ${typeOf(inputSchema)}): Promise<${output}>`
    return description ? `${comment(description)}\n${method}` : method
  })
  const types = [...aliases].map(([name, type]) => `type ${name} = ${type}`)
  return [...types, 'declare const tools: {', ...methods, '}'].join('\n')
}

function ownTypes(schema: Node, visit: Visit): string[] {
  if ('const' in schema) return [JSON.stringify(schema.const)]
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value))
  const implied = schema.properties ? 'object' : schema.items || schema.prefixItems ? 'array' : []
  return [schema.type ?? implied].flat().map((type) => {
    if (type === 'object') return objectType(schema, visit)
    if (type === 'array') return arrayType(schema, visit)
    return type === 'integer' ? 'number' : String(type)
  })
}

function objectType({ properties, required, additionalProperties: rest }: Node, visit: Visit): string {
  const needed = new Set(listOf(required).map(String))
  const described = isRecord(properties) ? properties : {}
  const fields = [...new Set([...Object.keys(described), ...needed])].map(
    (name) =>
      `${noteOn(described[name])}${keyOf(name)}${needed.has(name) ? '' : '?'}: ${visit(described[name]).join(' | ')}`,
  )
  const hasRest = isRecord(rest) && Object.keys(rest).length > 0
  if (hasRest || (!properties && rest !== false)) fields.push(`[key: string]: ${visit(rest).join(' | ')}`)
  return fields.length > 0 ? `{ ${fields.join('; ')} }` : '{}'
}

function arrayType({ items, prefixItems = items }: Node, visit: Visit): string {
  if (!Array.isArray(prefixItems)) return `${grouped(visit(items))}[]`
  const rest = isRecord(items) ? [`...${grouped(visit(items))}[]`] : []
  return `[${[...prefixItems.map((item) => visit(item).join(' | ')), ...rest].join(', ')}]`
}

/** What a type cannot say. */
function noteOn(schema: unknown): string {
  if (!isRecord(schema)) return ''
  // Zod gives every integer the bounds of a safe one, and every format its pattern.
  const isNoise = (key: string): boolean =>
    Math.abs(schema[key] as number) === Number.MAX_SAFE_INTEGER || (key === 'pattern' && 'format' in schema)
  const bounds = NOTED.filter((key) => key in schema && !isNoise(key))
  const notes = [
    schema.description,
    schema.type === 'integer' && '@integer',
    ...bounds.map((key) => `@${key} ${JSON.stringify(schema[key])}`),
  ].filter(Boolean)
  return notes.length > 0 ? `${comment(notes.join(' '))} ` : ''
}

function grouped(union: readonly string[]): string {
  const type = union.join(' | ')
  return union.length > 1 || type.includes(' & ') ? `(${type})` : type
}

function comment(text: string): string {
  return `/** ${text.trim().replaceAll('*/', '*\\/')} */`
}

function keyOf(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) && name !== 'new' ? name : JSON.stringify(name)
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}
