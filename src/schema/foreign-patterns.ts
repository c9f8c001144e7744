import { isRecord, type Json, sameJson } from '../core/json.js'
import { keep, mapSubschemas, type SchemaNode } from './keywords.js'
import { unicodePattern } from './pattern.js'

/**
 * A copy of another program's schema, without the patterns that JavaScript cannot compile. It accepts what the original
 * accepts, and more. A description tells the model of each pattern that is not checked.
 */
export function withoutForeignPatterns(schema: unknown): unknown {
  if (!isRecord(schema)) return schema
  const node: SchemaNode = mapSubschemas(schema, withoutForeignPatterns)
  const { pattern, patternProperties, description } = node
  if (typeof pattern === 'string' && !isUsable(pattern)) {
    delete node.pattern
    node.description = [description, `Must match /${pattern}/.`].filter(Boolean).join(' ')
  }
  if (isRecord(patternProperties) && !Object.keys(patternProperties).every(isUsable)) {
    node.patternProperties = keep(patternProperties, isUsable)
    delete node.additionalProperties
    delete node.unevaluatedProperties
  }
  // Under these keywords, a subschema that accepts more makes the whole accept less.
  const isLoosened = (keyword: string): boolean =>
    keyword in node && !sameJson(node[keyword] as Json, schema[keyword] as Json)
  if (isLoosened('not')) delete node.not
  if (isLoosened('if')) for (const keyword of ['if', 'then', 'else']) delete node[keyword]
  if (isLoosened('oneOf')) {
    node.anyOf ??= node.oneOf
    delete node.oneOf
  }
  return node
}

function isUsable(pattern: string): boolean {
  try {
    unicodePattern(pattern, 'pattern')
    return true
  } catch {
    return false
  }
}
