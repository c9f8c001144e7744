import { asText, isRecord, type Json, nestsDeeperThan } from '../../core/json.js'
import { LIMITS } from '../../core/limits.js'
import type { ReplyCall } from '../../core/model.js'
import { JsonEnd } from '../../support/json-end.js'
import { wasRounded } from '../../support/rounding.js'
import { parseJson, ROUNDED, readArguments, TOO_DEEP } from '../arguments.js'

/** A parsed action. In the JSON form, a final answer is also written as an action. */
export type Action = { readonly calls: readonly ReplyCall[] } | { readonly answer: string } | Unreadable
type Unreadable = { readonly problem: string }

const NAME_KEYS = ['action', 'name', 'tool', 'tool_name']
const INPUT_KEYS = ['action_input', 'arguments', 'parameters', 'args', 'input', 'tool_input']
const NAME_FIELD = new RegExp(`"(?:${NAME_KEYS.join('|')})"\\s*:\\s*"([^"\\n]{1,200})"`)
const INPUT_FIELD = new RegExp(`"(?:${INPUT_KEYS.join('|')})"\\s*:`)
const FINAL_ANSWER = /^final[ _]?answer$/i
const BEFORE_JSON = /\s*(?:`{1,8}[a-z]{0,16}\s*)?/iy
const NO_INPUT = /^(?:none|null|n\/a)[ \t]*(?:\r?\n|$)/i
const AFTER_TAG = /<tool_call>|<tool_response>|observation[^\n:：]{0,200}[:：]|final answer\W{0,3}[:：]/gi
const NEXT_OBJECT = /[\s,]*(?=\{)/y
const OBSERVATION = /^\W{0,4}observation/i
const NOT_JSON = { problem: 'The input is not one complete, valid JSON object.' }

/** The tools on offer, under the names that models write for them. */
export class ToolNames {
  readonly #exact: ReadonlySet<string>
  readonly #folded = new Map<string, string | undefined>()

  constructor(names: readonly string[]) {
    this.#exact = new Set(names)
    for (const name of names) {
      const key = name.toLowerCase()
      this.#folded.set(key, this.#folded.has(key) ? undefined : name)
    }
  }

  find(written: string): string | undefined {
    const bare = undecorated(written)
    const uncoded = bare.replace(/^functions\.|\(\)$/g, '')
    const exact = [written.trim(), bare, uncoded].find((name) => this.#exact.has(name))
    return exact ?? this.#folded.get(bare.toLowerCase())
  }

  /** An unknown name is kept, so that the runtime can tell the model which tools there are. */
  read(written: string): string {
    return this.find(written) ?? undecorated(written)
  }
}

function undecorated(name: string): string {
  return name.trim().replace(/^[\s*`"'[]{1,8}|[\s*`"'\].,]{1,8}$/g, '')
}

/** The JSON object, list or string at `from`, past any fence. One that never closes runs to the end. */
export function jsonAt(text: string, from: number): { readonly json: string; readonly end: number } {
  BEFORE_JSON.lastIndex = from
  const start = from + (BEFORE_JSON.exec(text)?.[0].length ?? 0)
  if (!/[{["]/.test(text.charAt(start))) return { json: '', end: start }
  const end = new JsonEnd().find(text, start) ?? text.length
  return { json: text.slice(start, end), end }
}

/** Whether JSON without an `Action:` label is meant as an action. The JSON may be incomplete. */
export function meansAction(json: string, names: ToolNames): boolean {
  const name = NAME_FIELD.exec(json)?.[1] ?? ''
  if (json.includes('"action_input"')) return FINAL_ANSWER.test(name) || names.find(name) !== undefined
  return names.find(name) !== undefined && (INPUT_FIELD.test(json) || parseJson(json) === undefined)
}

/** `Action: name`, whose input starts at `from`. */
export function readLabelled(name: string, text: string, from: number): Action {
  if (!name) return { problem: 'The action names no tool.' }
  const { json, end } = jsonAt(text, from)
  const after = text.slice(end, end + 20)
  if (json ? /^[ \t,]*\{/.test(after) : !NO_INPUT.test(after) && !OBSERVATION.test(after)) return NOT_JSON
  return callOf(name, json)
}

/** `{ "action": …, "action_input": … }`, `{ "name": …, "arguments": … }` or a list of them. */
export function readJsonForm(json: string, names: ToolNames): Action {
  const value = parseJson(json)
  if (value === undefined) return NOT_JSON
  const action = together((Array.isArray(value) ? value : [value]).map((entry) => readEntry(entry, names)))
  return 'calls' in action && wasRounded(json, value) ? { problem: ROUNDED } : action
}

/** The `<tool_call>` whose content starts at `from`, and those that follow it before any invented result. */
export function readTags(text: string, from: number, names: ToolNames): Action {
  const actions: Action[] = []
  for (let at = from; ; ) {
    const { json, end } = jsonAt(text, at)
    const action = readJsonForm(json, names)
    if (!('calls' in action)) return action
    actions.push(action)
    NEXT_OBJECT.lastIndex = end
    AFTER_TAG.lastIndex = end
    if (NEXT_OBJECT.test(text)) at = NEXT_OBJECT.lastIndex
    else if (AFTER_TAG.exec(text)?.[0].toLowerCase() === '<tool_call>') at = AFTER_TAG.lastIndex
    else return together(actions)
  }
}

function readEntry(entry: Json, names: ToolNames): Action {
  const fields = isRecord(entry) ? (isRecord(entry.function) ? entry.function : entry) : {}
  const [name, input] = [NAME_KEYS, INPUT_KEYS].map((keys) => keys.map((key) => fields[key]).find(isSet))
  if (typeof name !== 'string' || !name.trim()) return { problem: 'The call has no "name".' }
  if (nestsDeeperThan(input, LIMITS.nesting)) return { problem: TOO_DEEP }
  if (FINAL_ANSWER.test(name) && !names.find(name)) return { answer: asText(input ?? '') }
  // If the input is under an unknown key, the call must not run with empty input.
  if (input === undefined && Object.keys(fields).length > 1) return { problem: 'The call has no "arguments".' }
  return callOf(names.read(name), JSON.stringify(input ?? {}))
}

function isSet(value: unknown): value is Json {
  return value !== undefined
}

function callOf(name: string, json: string): Action {
  const { input, malformed } = readArguments([json], false)
  if (malformed) return { problem: malformed.problem }
  return isRecord(input) ? { calls: [{ name, input }] } : NOT_JSON
}

/** Calls that were written together run together or not at all. */
function together(actions: readonly Action[]): Action {
  const calls = actions.flatMap((action) => ('calls' in action ? action.calls : []))
  return actions.find((action) => !('calls' in action)) ?? (calls.length ? { calls } : NOT_JSON)
}
