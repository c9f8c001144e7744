import { messageOf } from '../core/errors.js'
import { parseJson } from '../core/exact-json.js'
import { type Json, type JsonObject, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { type Checked, describeIssues } from './issues.js'

const FENCED = /^```[\w-]*[^\S\n]*\n([\s\S]*)```$/

export function describeOutput(schema: JsonObject): string {
  return `Give your final answer as one JSON value, with no other text, that fits this JSON Schema:\n${JSON.stringify(schema)}`
}

export function correctionPrompt(problem: string): string {
  return `Your answer does not fit the schema: ${problem}\nAnswer again, with the JSON value alone.`
}

/** A model's answer as the JSON that it wrote, before any of the schema's transforms. */
export async function readJsonReply(
  text: string,
  check: (value: Json) => Checked | Promise<Checked>,
): Promise<{ output: Json } | { problem: string }> {
  let output: Json
  let quoted: string | undefined
  try {
    output = parseJson(FENCED.exec(text.trim())?.[1] ?? text, (digits) => (quoted = digits))
  } catch (error) {
    return { problem: `it is not JSON (${messageOf(error)}).` }
  }
  if (nestsDeeperThan(output, LIMITS.nesting)) return { problem: `it nests deeper than ${LIMITS.nesting} levels.` }
  const checked = await check(structuredClone(output))
  if (checked.ok) return { output }
  const cause = quoted ? ` (${quoted} is too large to keep exactly as a number, so it was read as a string.)` : ''
  return { problem: `${describeIssues(checked.issues)}${cause}` }
}
