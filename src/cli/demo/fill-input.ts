import { parseJson } from '../../core/exact-json.js'
import { isRecord, type Json, type JsonObject } from '../../core/json.js'
import type { ToolSpec } from '../../core/model.js'
import { ARITHMETIC, conceptsOf, subjectOf } from './words.js'

/** Cities that are not in a zone's name, or not in English. */
const ZONES: Record<string, string> = {
  'beijing|china|北京|上海|中国|深圳|广州': 'Asia/Shanghai',
  'japan|东京|日本': 'Asia/Tokyo',
  'india|delhi|mumbai|kolkata|印度': 'Asia/Kolkata',
  'san francisco|seattle|旧金山|洛杉矶': 'America/Los_Angeles',
  香港: 'Asia/Hong_Kong',
  新加坡: 'Asia/Singapore',
  首尔: 'Asia/Seoul',
  伦敦: 'Europe/London',
  巴黎: 'Europe/Paris',
  柏林: 'Europe/Berlin',
  纽约: 'America/New_York',
  悉尼: 'Australia/Sydney',
  '\\butc\\b|\\bgmt\\b': 'UTC',
}
const OPERATORS = { '+': /plus|加上?/gi, '-': /minus|减去?/gi, '*': /times|乘以?/gi, '/': /divided by|除以/gi }
const LABEL = /title|name|key|subject|^id$|_id$|[a-z]Id$/

export function arithmeticIn(text: string): string | undefined {
  const symbolic = Object.entries(OPERATORS).reduce((sum, [symbol, words]) => sum.replace(words, symbol), text)
  return ARITHMETIC.exec(symbolic.replaceAll('（', '(').replaceAll('）', ')'))?.[0]
}

/** Guesses a tool's input from a request, and names the required fields that it found nothing for. */
export function fillInput(tool: ToolSpec, text: string): { input: JsonObject; missing: string[] } {
  const literal = jsonIn(text)
  if (literal) return { input: literal, missing: [] }
  const { properties, required } = tool.inputSchema
  const fields = Object.entries(isRecord(properties) ? properties : {})
  const needed = Array.isArray(required) ? required.map(String) : []
  const subject = subjectOf(text, tool.name)
  const [, head, body] = /^(.+?)(?::\s|：)\s*(.+)$/s.exec(subject) ?? []
  const quoted = [...text.matchAll(/["“「](.+?)["”」]/g)].map((match) => match[1] as string)
  const id = needed.some((name) => isTextId(name, properties)) ? /[\w-]*\d[\w-]*/.exec(text)?.[0] : undefined
  // The digits of an id are no amount.
  const numbers = (text.replace(id ?? '', '').match(/-?\d+(?:\.\d+)?/g) ?? []).map(Number)
  const hasBody = needed.some((name) => !LABEL.test(name))

  function guess(name: string, schema: Record<string, unknown>): Json | undefined {
    const stated = new RegExp(`\\b${name.replace(/\W/g, '.')}=("[^"]*"|\\S+)`, 'i')
      .exec(text)?.[1]
      ?.replace(/^"|"$/g, '')
    if (Array.isArray(schema.enum)) {
      return schema.enum.find((option) => (stated ?? text).toLowerCase().includes(String(option).toLowerCase()))
    }
    if (schema.type === 'number' || schema.type === 'integer') {
      if (stated) return Number(stated)
      return needed.includes(name) ? numbers.shift() : undefined
    }
    if (schema.type === 'boolean') return stated ? stated === 'true' : needed.includes(name) || undefined
    if (schema.type === 'object') return undefined
    if (schema.type === 'array') return subject ? (stated ?? body ?? subject).split(/\s*[,，、]\s*/) : undefined
    if (stated) return stated
    if (/expr|formula/i.test(name)) return arithmeticIn(text) ?? (subject || undefined)
    if (/zone|^tz$/i.test(name)) return zoneIn(text)
    if (/city|place|location/i.test(name)) return placeIn(text) ?? (subject || undefined)
    if (!needed.includes(name)) return undefined
    if (conceptsOf(name).has('id')) return id ?? quoted.shift()
    if (!LABEL.test(name)) return body ?? quoted.shift() ?? (subject || undefined)
    return quoted.shift() ?? head ?? ((hasBody ? subject.split(/\s+/, 4).join(' ').slice(0, 40) : subject) || undefined)
  }

  const guesses = fields.map(([name, schema]) => [name, guess(name, isRecord(schema) ? schema : {})])
  const input = Object.fromEntries(guesses.filter(([, value]) => value !== undefined))
  return { input, missing: needed.filter((name) => !Object.hasOwn(input, name)) }
}

function isTextId(name: string, properties: unknown): boolean {
  const schema = isRecord(properties) ? properties[name] : undefined
  return conceptsOf(name).has('id') && !(isRecord(schema) && (schema.type === 'number' || schema.type === 'integer'))
}

function jsonIn(text: string): JsonObject | undefined {
  try {
    return parseJson(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1).replace(/^[^{].*/s, '')) as JsonObject
  } catch {
    return undefined
  }
}

/** A place that is no known zone is passed on as it is, for the tool to refuse. */
function zoneIn(text: string): string | undefined {
  const cityOf = (zone: string) => zone.slice(zone.lastIndexOf('/') + 1).replaceAll('_', '[ _]')
  const mentions = (pattern: string) => new RegExp(pattern, 'i').test(text)
  return (
    /\b[A-Z]\w+\/[A-Z][\w/]+/.exec(text)?.[0] ??
    Intl.supportedValuesOf('timeZone').find((zone) => mentions(`\\b${cityOf(zone)}\\b`)) ??
    Object.entries(ZONES).find(([names]) => mentions(names))?.[1] ??
    placeIn(text)
  )
}

function placeIn(text: string): string | undefined {
  const english = /\bin ([\p{L} ]+?)(?: now| today|[?.!]|$)/iu.exec(text)
  return (english ??
    /^(?:现在|今天)?(?!现在|今天|当前)(\p{Script=Han}{2,}?)(?:现在|今天)?的?(?:天气|几点|时间)/u.exec(text))?.[1]
}
