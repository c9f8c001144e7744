import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseJson } from '../../src/models/arguments.js'
import { ChunkParser } from '../../src/models/chat/chunks.js'

const SHAPES = [
  (text: string) => `{"id":"a","choices":[{"delta":{"content":${text}}}]}`,
  (text: string) => `{"choices":[{"delta":{"content":"","reasoning_content":${text}}}]}`,
  (text: string) => `{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":${text}}}]}}]}`,
  (text: string) => `{"other":{"content":${text}},"choices":[{"delta":{"content":"a"}}]}`,
]
const TEXTS = ['"a"', '"b"', '""', '"\\"书\\n"', '"\\u0061"', 'null', '"a","refusal":"b"', '"cut', '']

test('a stream of similar chunks parses as each chunk does alone', () => {
  const run = fc.tuple(
    fc.constantFrom(...SHAPES),
    fc.array(fc.constantFrom(...TEXTS), { minLength: 30, maxLength: 40 }),
  )
  const property = fc.property(fc.array(run, { minLength: 1, maxLength: 3 }), (runs) => {
    const parser = new ChunkParser()
    for (const json of runs.flatMap(([shape, texts]) => texts.map(shape))) {
      expect(parser.parse(json)).toEqual(parseJson(json))
    }
  })
  fc.assert(property, { seed: 1, numRuns: 50 })
})
