import type { StandardSchemaV1 } from '@modelcontextprotocol/client'

/** A result schema that takes any answer, for requests whose answers we read ourselves. */
export function unchecked<Result>(): StandardSchemaV1<Result> {
  return { '~standard': { version: 1, vendor: 'toolyard', validate: (value) => ({ value: value as Result }) } }
}
