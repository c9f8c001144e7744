import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { ToolyardError } from '../../src/core/errors.js'
import type { ModelDelta } from '../../src/core/model.js'
import { readArguments } from '../../src/models/arguments.js'
import { ToolNames } from '../../src/models/text/actions.js'
import { ReplyParser } from '../../src/models/text/parser.js'
import { ThinkTags } from '../../src/models/think-tags.js'
import { ObjectEnd } from '../../src/support/json-end.js'
import { anyJson, anyObject, nested, seeded, soupOf } from '../support/properties.js'
import { cuts, read, split } from './packets.js'
import { call, DONE, delta, entry, event, finish, whole } from './server.js'

const _ = undefined
const json = JSON.stringify
const piecesOf = (text: string, places: number[]) => split(text.length, places).map((range) => text.slice(...range))
const beginningsOf = (text: string) => Array.from({ length: text.length }, (_, end) => text.slice(0, end))
const filled = anyObject.filter((input) => Object.keys(input).length > 0)
const fewCuts = fc.array(fc.nat(), { maxLength: 3 })

/** The reply and its deltas, or the code of the error. Any other throw fails the test. */
function outcome(packets: Buffer[], status?: number) {
  const deltas: ModelDelta[] = []
  try {
    return { reply: read(packets, (piece) => deltas.push(piece), status), deltas }
  } catch (error) {
    if (error instanceof ToolyardError) return { code: error.code }
    throw error
  }
}

describe('a response', () => {
  /** Mostly what belongs in the place, and now and then anything at all. */
  const mostly = (usual: fc.Arbitrary<unknown>) => fc.oneof({ arbitrary: usual, weight: 5 }, anyJson)
  const some = (fields: Record<string, fc.Arbitrary<unknown>>) =>
    fc.record(Object.fromEntries(Object.entries(fields).map(([name, usual]) => [name, mostly(usual)])), {
      requiredKeys: [],
    })
  const few = (item: fc.Arbitrary<unknown>) => fc.array(item, { minLength: 1, maxLength: 2 })
  const words = soupOf(['<think>', '</think>', '\n', '```', '<', '书🙂', ' '], 4)
  const fragment = some({
    index: fc.nat(1),
    id: fc.constantFrom('a', 'b', ''),
    function: some({
      name: fc.constantFrom('lend', 'lend_all', '_all', '__proto__'),
      arguments: fc.oneof(soupOf(['{', '}', '"n"', ':', '1', ' ', '{"n":1}'], 3), fc.constant(nested(70))),
    }),
    extra_content: anyObject,
  })
  const part = some({
    content: fc.oneof(words, few(some({ type: fc.constantFrom('text', 'thinking'), text: words, thinking: words }))),
    reasoning: words,
    reasoning_details: few(fc.oneof(anyObject, some({ text: fc.oneof(words, anyObject), summary: words }))),
    tool_calls: few(fragment),
  })
  const choice = fc.oneof(
    { arbitrary: fc.record({ delta: part }), weight: 4 },
    some({ message: part, finish_reason: fc.constantFrom('stop', 'length') }),
  )
  const chunk = fc.record({ choices: few(choice), usage: anyObject }, { requiredKeys: ['choices'] })
  const noise = soupOf(
    ['data:', 'event: error', 'error:', ': hi', '\n', '\r', '\r\n', '{', '}', '[DONE]', '\ufeff', '书'],
    4,
  )
  const stream = fc.array(fc.oneof({ arbitrary: chunk.map(event), weight: 12 }, noise), { maxLength: 8 })
  const bodies = fc.oneof(
    { arbitrary: stream.map((events) => events.join('') + DONE), weight: 5 },
    chunk.map((one) => json(one)),
  )

  test('of any shape gives a reply or one of our errors, the same however its bytes are split', () => {
    const holds = (body: string, places: number[], damage: [number, number][]) => {
      const bytes = Buffer.from(body)
      for (const [at, byte] of damage) bytes[at % bytes.length] = byte
      const packets = split(bytes.length, places).map((range) => bytes.subarray(...range))
      expect(json(outcome(packets))).toBe(json(outcome([bytes])))
    }
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 1 })
    fc.assert(fc.property(bodies, cuts, damage, holds), seeded(200))
  })

  test('that reports a failure of any shape gives one of our errors', () => {
    const details = fc.array(fc.record({ retryDelay: anyJson }), { maxLength: 1 })
    const fields = { code: anyJson, type: anyJson, status: anyJson, metadata: anyJson, details }
    const errors = fc.record({ ...fields, message: fc.oneof(fc.constant('no'), filled) }, { requiredKeys: ['message'] })
    const holds = (error: object, status: number) =>
      void expect(outcome([Buffer.from(event({ error }))], status).code).toBeDefined()
    fc.assert(fc.property(errors, fc.constantFrom(200, 400, 500), holds), seeded(300))
  })

  test('that is cut at any byte gives only calls that were written in full', () => {
    const styles = fc.constantFrom('indexed', 'ids only', 'names repeated', 'a finish after each', 'whole')
    const holds = (inputs: object[], places: number[], style: string) => {
      const events = inputs.map((input, at) => {
        const [index, id] = [style === 'ids only' ? _ : at, `c${at}`]
        const rest = piecesOf(json(input), places).map((text) =>
          style === 'names repeated' ? call(index, id, 'lend', text) : call(index, _, _, text),
        )
        return call(index, id, 'lend') + rest.join('') + (style === 'a finish after each' ? finish('tool_calls') : '')
      })
      const entries = inputs.map((input, at) => entry(at, `c${at}`, 'lend', json(input)))
      const bytes = Buffer.from(style === 'whole' ? whole({ tool_calls: entries }) : events.join('') + finish() + DONE)
      const written = inputs.map((input) => json(input))
      const runnable = (end: number) =>
        (outcome([bytes.subarray(0, end)]).reply?.calls ?? []).flatMap((one) => (one.malformed ? [] : json(one.input)))
      expect(runnable(bytes.length)).toEqual(written)
      for (let end = 0; end < bytes.length; end++) {
        const found = runnable(end)
        if (found.length) expect(found).toEqual(written.slice(0, found.length))
      }
    }
    fc.assert(fc.property(fc.array(filled, { minLength: 1, maxLength: 2 }), fewCuts, styles, holds), seeded(25))
  })

  test('whose call starts after a finish reason and then stops is no reply', () => {
    const body = call(0, 'a', 'lend', '{"n":1}') + finish('tool_calls') + call(1, 'b', 'lend_all')
    expect(outcome([Buffer.from(body)])).toEqual({ code: 'bad-reply' })
  })

  test('whose name never stops growing keeps only its start', () => {
    const fragments = Array.from({ length: 500 }, (_, at) => call(0, 'a', `n${at}`))
    const { calls } = read([Buffer.from(fragments.join('') + DONE)])
    expect(calls.map(({ name }) => [name.slice(0, 6), name.length])).toEqual([['n0n1n2', 192]])
  })

  test('keeps a field of its reasoning that is named __proto__', () => {
    const details = ['{"text":"a"}', '{"text":"b","__proto__":{"data":1}}'].map((text) => [JSON.parse(text)])
    const { echo } = read([Buffer.from(details.map((one) => delta({ reasoning_details: one })).join('') + DONE)])
    expect(json(echo)).toBe('{"details":[{"text":true,"__proto__":{"data":1}}]}')
  })

  test('refuses very deep arguments that another call follows', () => {
    const { calls } = read([Buffer.from(call(_, _, 'lend', nested(50_000)) + call(_, _, 'lend', '{"n":1}') + DONE)])
    expect(calls).toMatchObject([{ malformed: { problem: expect.stringMatching(/nested/) } }, { input: { n: 1 } }])
  })
})

test('think tags read the same however the text is split, and lose no word', () => {
  const scraps = [
    '<think>',
    '</think>',
    '<thinking>',
    '</thinking>',
    '\n',
    '\n',
    '\r\n',
    ' ',
    '```',
    '`',
    '<',
    '</',
    '书',
  ]
  const separate = (pieces: string[]) => {
    const tags = new ThinkTags(() => {})
    for (const piece of pieces) tags.push(piece)
    tags.end()
    return [tags.text, tags.reasoning]
  }
  const holds = (text: string, places: number[]) => {
    const parts = separate([text])
    expect(separate(piecesOf(text, places))).toEqual(parts)
    expect(parts.join('').split('书').length).toBe(text.split('书').length)
  }
  fc.assert(fc.property(soupOf(scraps), cuts, holds), seeded(2000))
})

describe('arguments', () => {
  const wrappings = fc.constantFrom<(text: string) => string>(
    (text) => text,
    (text) => json(text),
    (text) => `\`\`\`json\n${text}\n\`\`\``,
    (text) => `{}${text}`,
    (text) => `${text} ${text}`,
  )

  test('come back as written, however they are wrapped and split', () => {
    const holds = (input: object, wrap: (text: string) => string, places: number[]) =>
      void expect(json(readArguments(piecesOf(wrap(json(input)), places), false))).toBe(json({ input }))
    fc.assert(fc.property(filled, wrappings, cuts, holds), seeded(500))
  })

  test('that are cut anywhere never give other input', () => {
    const holds = (input: object, wrap: (text: string) => string, places: number[]) => {
      for (const text of beginningsOf(wrap(json(input)))) {
        const cut = readArguments(piecesOf(text, places), true)
        if (!cut.malformed) expect(json(cut.input)).toBe(json(input))
      }
    }
    fc.assert(fc.property(filled, wrappings, fewCuts, holds), seeded(100))
  })

  test('that are no JSON are kept as they came, with no input', () => {
    const scraps = ['{', '}', '{}', '[', ']', '"', '\\', ':', ',', '"a"', '1', 'null', '```', ' ', nested(70)]
    const holds = (text: string, places: number[], truncated: boolean) => {
      const { input, malformed } = readArguments(piecesOf(text, places), truncated)
      if (malformed) expect([input, malformed.text === text]).toEqual([{}, true])
      else expect(json(input).length).toBeLessThanOrEqual(Math.max(text.length, 2))
    }
    fc.assert(fc.property(soupOf(scraps, 6), fewCuts, fc.boolean(), holds), seeded(300))
  })

  test('are seen to end with their last piece, and no sooner', () => {
    const holds = (input: object, indent: number, places: number[]) => {
      const end = new ObjectEnd()
      const seen = [...piecesOf(json(input, null, indent), places), '{}'].map((piece) => json(end.feed(piece)))
      expect(seen.splice(-2, 1)).toEqual([json(input)])
      expect(seen.filter(Boolean)).toEqual([])
    }
    fc.assert(fc.property(anyObject, fc.nat(2), cuts, holds), seeded(500))
  })
})

describe('the text protocol', () => {
  const readText = (text: string, truncated = false) =>
    new ReplyParser(new ToolNames(['lend', 'lend_all'])).read(text, truncated)
  const forms = fc.constantFrom<(input: string) => string>(
    (input) => `Thought: so\nAction: lend_all\nAction Input: ${input}`,
    (input) => `Action: lend_all\nAction Input:\n\`\`\`json\n${input}\n\`\`\``,
    (input) => `<tool_call>\n{"name": "lend_all", "arguments": ${input}}\n</tool_call>`,
    (input) => `<tool_call>{"arguments": ${input}, "name": "lend_all"}</tool_call>`,
    (input) => `Action:\n\`\`\`\n{"action": "lend_all",\n"action_input":\n${input}}\n\`\`\``,
    (input) => `{"name": "lend_all", "parameters":\n${input}}`,
  )
  const decoys = fc.constantFrom(
    { name: 'lend', arguments: {} },
    '\nAction: lend\nAction Input: {}',
    'Action: lend Action Input: {}',
    '<tool_call>{"name":"lend","arguments":{}}</tool_call>',
    ' Final Answer: no',
  )
  const inputs = fc.oneof(anyObject, fc.record({ list: fc.array(decoys, { maxLength: 2 }) }))

  test('reads a call as written, and no other from any beginning of it', () => {
    const holds = (input: object, form: (input: string) => string, indent: number, truncated: boolean) => {
      const text = form(json(input, null, indent))
      const written = json([{ name: 'lend_all', input }])
      expect(json(readText(text).calls)).toBe(written)
      for (const beginning of beginningsOf(text)) {
        const { calls } = readText(beginning, truncated)
        if (calls.length) expect(json(calls), beginning).toBe(written)
      }
    }
    fc.assert(fc.property(inputs, forms, fc.nat(1), fc.boolean(), holds), seeded(150))
  })

  test.each(['lend', 'Final Answer'])('asks again when the input of %s is very deep', (action) => {
    expect(readText(`{"action":"${action}","action_input":${nested(50_000)}}`).problem).toMatch(/nested/)
  })
})
