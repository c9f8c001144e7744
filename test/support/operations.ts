import { expect } from 'vitest'
import type { TestServer } from './server.js'

/** Every route of the OpenAPI document, with a body that fits it. */
export async function operationsOf({ nobody }: TestServer) {
  const document = await nobody.json(200, 'GET', '/api/openapi.json')
  expect(document.openapi).toBe('3.1.0')
  return Object.entries<any>(document.paths).flatMap(([path, methods]) =>
    Object.entries<any>(methods).map(([method, operation]) => ({
      method: method.toUpperCase(),
      path,
      access: operation['x-access'],
      body:
        method === 'get' ? undefined : exampleOf(operation.requestBody?.content['application/json']?.schema, document),
    })),
  )
}

/** The least that fits a schema, so that a request gets past validation to the check of whose it is. */
function exampleOf(schema: any = {}, document: any): unknown {
  const inner = schema.$ref ? document.components.schemas[schema.$ref.split('/').pop()] : schema.anyOf?.[0]
  if (inner) return exampleOf(inner, document)
  if (schema.enum) return schema.enum[0]
  const fields = (schema.required ?? []).map((name: string) => [name, exampleOf(schema.properties?.[name], document)])
  const plain: any = { string: 'something', number: 1, integer: 1, boolean: true, array: [] }
  return plain[schema.type] ?? Object.fromEntries(fields)
}

export const filled = (path: string, id: string) => path.replace(/\{\w+\}/g, encodeURIComponent(id))
