import { isRecord } from '../../is-record'

export interface Schema {
  readonly type?: string | readonly string[]
  readonly title?: string
  readonly description?: string
  readonly enum?: readonly unknown[]
  readonly default?: unknown
  readonly properties?: Readonly<Record<string, Schema>>
  readonly required?: readonly string[]
  readonly minimum?: number
  readonly maximum?: number
}

/** The values to choose from, where there are only a few. */
export function choicesOf(schema: Schema): readonly unknown[] | undefined {
  if (Array.isArray(schema.enum)) return schema.enum
  return schema.type === 'boolean' ? [true, false] : undefined
}

export function controlFor(schema: Schema): 'choice' | 'text' | 'number' | 'json' {
  if (choicesOf(schema)) return 'choice'
  if (schema.type === 'number' || schema.type === 'integer') return 'number'
  return schema.type === 'string' ? 'text' : 'json'
}

/** A schema may come from anyone, so one that is not an object is read as "anything". */
export function readSchema(schema: unknown): Schema {
  return isRecord(schema) ? schema : {}
}
