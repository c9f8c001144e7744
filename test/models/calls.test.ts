import { describe, expect, test } from 'vitest'
import { LIMITS } from '../../src/core/limits.js'
import { call, connect, DONE, delta, entry, finish, replyTo, whole } from './server.js'

const _ = undefined
const A = '{"n":1}'
const B = '{"n":2}'
const ONE = [['lend', { n: 1 }]]
const TWO = [...ONE, ['lend', { n: 2 }]]
const FOUND = [['find_book', { n: 1 }]]
const pieces = (...texts: unknown[]) => call(0, 'a', 'lend') + texts.map((text) => call(0, _, _, text)).join('')

describe('calls are put together', () => {
  test.each<[string, string[], unknown[]]>([
    ['with no index', [call(_, 'a', 'lend', '{"n"'), call(_, _, _, ':1}'), call(_, 'b', 'lend', B)], TWO],
    ['with no index, interleaved by id', [call(_, 'a', 'lend'), call(_, 'b', 'lend', B), call(_, 'a', _, A)], TWO],
    ['with neither index nor id', [call(_, '', 'lend', A), call(_, '', 'lend', B)], TWO],
    ['with one index and no id', [call(0, _, 'lend', A), call(0, _, 'find_book', A)], [...ONE, ...FOUND]],
    ['with one index in one chunk', [delta({ tool_calls: [entry(0, _, 'lend', A), entry(0, _, 'lend', B)] })], TWO],
    ['with a reused index', [call(0, 'a', 'lend', A), call(0, 'b', 'lend'), call(0, _, _, B)], TWO],
    ['with sparse indexes', [call(7, 'a', 'lend'), call(3, 'b', 'lend', B), call(7, _, _, A)], TWO],
    ['with blank fields', [call(0, 'a', 'lend', '{"n"'), call(0, '', ' ', ':1}')], ONE],
    ['when the id changes', [call(0, 'a', 'lend', '{"n"'), call(0, 'b', _, ':1}')], ONE],
    [
      'when ids change, names repeat',
      [call(0, 'a', 'lend'), call(0, 'b', 'lend', '{"n"'), call(0, 'c', 'lend', ':1}')],
      ONE,
    ],
    [
      'when one with no arguments is followed at its index by one in pieces',
      [call(0, 'a', 'lend'), call(0, 'b', 'lend', '{"n"'), call(0, _, _, ':1}')],
      [['lend', {}], ...ONE],
    ],
    [
      'when one with no arguments is followed by one whose pieces repeat its id',
      [call(_, 'a', 'lend'), call(_, 'b', 'lend', '{"n"'), call(_, 'b', 'lend', ':'), call(_, 'b', _, '1}')],
      [['lend', {}], ...ONE],
    ],
    ['with a shared id', [call(0, 'a', 'lend', A), call(1, 'a', 'lend', B)], TWO],
    ['when the name repeats', [call(0, 'a', 'lend', '{"n"'), call(0, 'a', 'lend', ':1}')], ONE],
    ['when the name is split', [call(0, 'a', 'find_b'), call(0, _, 'o'), call(0, _, 'o'), call(0, _, 'k', A)], FOUND],
    ['when the name grows', [call(0, 'a', 'find'), call(0, 'a', 'find_book', A)], FOUND],
    ['when the name is late', [call(0, 'a', '', A), call(0, _, 'lend')], ONE],
    ['when the name is invented', [call(0, 'a', 'burn', A), call(0, 'a', 'burn')], [['burn', { n: 1 }]]],
    [
      'when the whole message follows',
      [call(0, 'a', 'lend', A), `data: ${whole({ tool_calls: [entry(0, 'a', 'lend', A)] })}\n\n`],
      ONE,
    ],
    ['from the old function_call', [delta({ function_call: { name: 'lend', arguments: A } })], ONE],
  ])('%s', async (_name, events, expected) => {
    const { calls } = await replyTo(events.join('') + finish('stop') + DONE)
    expect(calls.map(({ name, input }) => [name, input])).toEqual(expected)
  })

  test('each entry of a whole reply is its own call', async () => {
    const { calls } = await replyTo(whole({ tool_calls: [entry(0, 'a', 'lend', A), entry(0, 'a', 'lend', { n: 2 })] }))
    expect(calls.map(({ name, input }) => [name, input])).toEqual(TWO)
  })

  test('deltas carry the position in the reply', async () => {
    const { ask, deltas } = await connect(call(5, 'a', _, '{') + call(5, _, 'lend', '}') + DONE)
    await ask()
    expect(deltas).toEqual([
      { type: 'call', index: 0, name: '', text: '{' },
      { type: 'call', index: 0, name: 'lend', text: '}' },
    ])
  })

  test('too many are refused', async () => {
    const many = Array.from({ length: LIMITS.callsPerReply + 1 }, (_, at) => call(at, `c${at}`, 'lend', A))
    await expect(replyTo(many.join('') + DONE)).rejects.toMatchObject({ code: 'too-large', retryable: false })
  })
})

describe('arguments', () => {
  test.each<[string, unknown[], object]>([
    ['absent', [], {}],
    ['blank', [' '], {}],
    ['null', [null, 'null'], {}],
    ['an object', [{ n: 1 }], { n: 1 }],
    ['encoded twice', [JSON.stringify(A)], { n: 1 }],
    ['fenced', ['```json\n', A, '\n```\n'], { n: 1 }],
    ['fenced and encoded twice', [JSON.stringify(`\`\`\`\n${A}\n\`\`\``)], { n: 1 }],
    ['after a placeholder', ['{}', '{"n"', ':1}'], { n: 1 }],
    ['cumulative', ['{}', '{"n', '{"n":1', A], { n: 1 }],
    ['resent', ['{"n"', ':1}', '{"n": 1}'], { n: 1 }],
    ['with a repeated digit', ['{"n":1', '1', '1}'], { n: 111 }],
    ['nested like a resend', ['{"n":', '{"n":1}', '}'], { n: { n: 1 } }],
    ['with braces and fences in a string', ['{"n":"', '{}', '}{ ```"}'], { n: '{}}{ ```' }],
  ])('are read when %s', async (_name, texts, input) => {
    expect((await replyTo(pieces(...texts) + DONE)).calls).toEqual([{ wireId: 'a', name: 'lend', input }])
  })

  const deep = `${'{"a":'.repeat(100)}1${'}'.repeat(100)}`
  test.each<[string, unknown[], string, RegExp]>([
    ['two objects', [A, B], 'tool_calls', /several different/],
    ['an object and part of another', [A, '{"n":'], 'tool_calls', /not complete/],
    ['cut off', ['{"n":1'], 'tool_calls', /not complete/],
    ['cut off after an inner object', ['{"x":', A], 'tool_calls', /not complete/],
    ['cut off inside a second encoding', [JSON.stringify('{"n":')], 'tool_calls', /not complete/],
    ['cut before they began', [], 'length', /token limit/],
    ['cut after a placeholder', ['{}'], 'length', /token limit/],
    ['cut where they look resent', ['{"n":', A], 'length', /token limit/],
    ['too deep', [deep], 'stop', /nested/],
    ['too deep as an object', [JSON.parse(deep)], 'stop', /nested/],
    ['too long', [`{"n":"${'x'.repeat(LIMITS.argumentsSize)}"}`], 'stop', /longer/],
  ])('are malformed when %s, and spare their sibling', async (_name, texts, reason, problem) => {
    const { calls } = await replyTo(call(1, 'b', 'lend', B) + pieces(...texts) + finish(reason))
    expect(calls[0]).toEqual({ wireId: 'b', name: 'lend', input: { n: 2 } })
    expect(calls[1]?.input).toEqual({})
    expect(calls[1]?.malformed?.problem).toMatch(problem)
  })
})

test.each([
  ['ids are numbers', [call(0, 1 as any, 'lend', '{"x":1}'), call(0, 2 as any, 'lend', '{"x":2}')], [1, 2]],
  ['one id serves all, with no index', [1, 2].map((x) => call(undefined, 'a', 'lend', `{"x":${x}}`)), [1, 2]],
  ['a call is resent in other spacing', ['{"x":1}', '{"x": 1}'].map((x) => call(undefined, '', 'lend', x)), [1]],
  ['the index comes late', [call(undefined, 'a', 'lend', '{"x"'), call(0, '', '', ':1}')], [1]],
  ['the index counts fragments', [call(0, 'a', 'lend', ''), call(1, '', '', '{"x"'), call(2, '', '', ':1}')], [1]],
])('calls are told apart when %s', async (_, chunks, inputs) => {
  const { calls } = await replyTo(chunks.join('') + finish())
  expect(calls).toMatchObject(inputs.map((x) => ({ name: 'lend', input: { x } })))
})

describe('a number', () => {
  const read = async (given: unknown) => (await replyTo(call(0, 'a', 'lend', given) + finish())).calls[0]

  test.each([
    '{"id":9007199254740993}',
    '{"ids":[{"id":-1234567890123456789}]}',
    '{"id":10000000000000001}',
    '{"id":4200001234202612251234567890}',
    '{"id":9007199254740993.0}',
    '{"id":1e999}',
    JSON.stringify('{"id":9007199254740993}'),
    '{"id":9007199254740993}{"id":9007199254740993}',
    { id: 2 ** 60 },
  ])('that would be rounded stops its call: %j', async (given) => {
    expect(await read(given)).toMatchObject({
      input: {},
      malformed: { problem: expect.stringContaining('as a string') },
    })
  })

  test.each([
    '{"id":9007199254740991}',
    '{"id":"9007199254740993"}',
    '{"wei":1000000000000000000,"kg":5972000000000000000000000}',
    '{"atoms":6.0221407600000001e23,"id":"12345678901234567890"}',
    '{"pi":3.14159265358979323846}',
  ])('that keeps its meaning passes: %s', async (text) => {
    expect(await read(text)).toMatchObject({ input: JSON.parse(text) })
  })
})
