import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import type { ModelReply } from '../../src/core/model.js'
import { seeded } from '../support/properties.js'
import { read, split } from './packets.js'
import { call, connect, DONE, delta, entry, event, finish, replyTo, say, whole } from './server.js'

const HELLO = say('hé', 'llo')
const SEEDED = seeded(200)

test.each([
  ['only a finish reason', HELLO + finish()],
  ['only the end marker', HELLO + DONE],
  ['no blank line at the end', HELLO + finish().trim()],
  ['CRLF and no space', (HELLO + DONE).replaceAll('\n', '\r\n').replaceAll('data: ', 'data:')],
  ['CR alone', (HELLO + DONE).replaceAll('\n', '\r')],
  ['no blank lines', (HELLO + DONE).replaceAll('\n\n', '\n')],
  ['a byte order mark', `\ufeff${HELLO}${DONE}`],
  ['keep-alives', `: wait\n\ndata:\n\nevent: ping\ndata: 1\n\n${HELLO}data: ping\n\n${DONE}`],
  ['chunks without a delta', event({ choices: [] }) + event({ choices: [{}], error: null }) + HELLO + DONE],
  ['empty call lists', delta({ content: 'héllo', tool_calls: [] }) + DONE],
  ['JSON in place of a stream', `\n\n${whole({ content: 'héllo' })}`],
  ['a list of parts', whole({ content: [{ type: 'text', text: 'héllo' }] })],
])('a plain reply is read with %s', async (_name, body) => {
  expect(await replyTo(body)).toEqual({ text: 'héllo', calls: [] })
})

test('usage and the token limit are reported', async () => {
  const usage = { prompt_tokens: 9, completion_tokens: 4, prompt_tokens_details: { cached_tokens: 3 } }
  expect(await replyTo(HELLO + finish('length') + event({ usage }) + DONE)).toMatchObject({
    truncated: true,
    usage: { inputTokens: 9, outputTokens: 4, cachedTokens: 3 },
  })
})

test.each([
  ['a stream that stops in the text', HELLO, 'bad-reply', /before the reply was complete/],
  ['a stream that stops after a call', call(0, 'a', 'lend', '{}'), 'bad-reply', /before the reply was complete/],
  ['a broken event', `${HELLO}data: {"choi\n\n${DONE}`, 'bad-reply', /not JSON/],
  ['a failing finish', HELLO + finish('network_error') + DONE, 'unavailable', /network_error/],
  ['a filtering finish', HELLO + finish('sensitive') + DONE, 'filtered', /sensitive/],
  ['an error object', HELLO + event({ error: { code: 429, message: 'Slow down' } }) + DONE, 'rate-limit', /Slow down/],
  ['an error text', HELLO + finish() + event({ error: 'Runner died' }), 'unavailable', /Runner died/],
  ['an error event', `${HELLO}event: error\ndata: Gone\n\n${DONE}`, 'unavailable', /Gone/],
  ['an error outside an event', `${HELLO}{"error":"Oops"}\n${DONE}`, 'unavailable', /Oops/],
  ['an envelope', '{"base_resp":{"status_code":1008,"status_msg":"Top up"}}', 'quota', /Top up/],
  ['a web page', '<html>Sign in to the wifi</html>', 'bad-reply', /Sign in to the wifi/],
  ['plain text', 'upstream is down', 'bad-reply', /upstream is down/],
  ['other JSON', '{"msg":"wrong door"}', 'bad-reply', /wrong door/],
  ['nothing', '', 'bad-reply', /empty/],
])('%s fails the attempt', async (_name, body, code, message) => {
  await expect(replyTo(body)).rejects.toMatchObject({ code, message: expect.stringMatching(message) })
})

describe('think tags', () => {
  const CASES = [
    ['\n<think>a < b</think>\n\nYes', 'Yes', 'a < b'],
    ['<thinking>a</thinking>Yes', 'Yes', 'a'],
    ['<think>a</think>One\n<think>b</think>Two', 'One\nTwo', 'ab'],
    ['<think>cut sho', '', 'cut sho'],
    ['a\n</think>\nYes', 'Yes', 'a'],
    ...['Use <think> and </think> tags', '```\n<think>a</think>\n```', 'So:\n<think> opens it', '<thin'].map((text) => [
      text,
      text,
      undefined,
    ]),
  ] as [string, string, string?][]

  test.each(CASES)('%j reads the same however it is split', (content, text, reasoning) => {
    const holds = (cuts: number[]) => {
      const pieces = split(content.length, cuts).map((range) => content.slice(...range))
      const reply = read([Buffer.from(say(...pieces) + DONE)])
      expect([reply.text, reply.reasoning]).toEqual([text, reasoning])
    }
    fc.assert(fc.property(fc.array(fc.nat()), holds), SEEDED)
  })
})

describe('what a provider needs back', () => {
  const signed = { extra_content: { google: { thought_signature: 'c2ln' } } }
  const thinking = [{ type: 'thinking', thinking: [{ type: 'text', text: 'Hmm' }] }]
  const detail = (fields: object) => ({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] })
  const LEND = call(0, 'a', 'lend', '{}')
  const history = ({ text, calls, ...rest }: ModelReply, model: string) => [
    { role: 'assistant' as const, content: text, model, ...rest, calls: calls.map((one) => ({ ...one, id: 'ours' })) },
  ]

  test.each([
    ['reasoning_content', delta({ reasoning_content: 'Hmm' }) + LEND, { reasoning_content: 'Hmm' }],
    ['reasoning', delta({ reasoning: 'Hmm' }) + LEND, { reasoning: 'Hmm' }],
    ['think tags', say('<think>Hmm</think>\n\nOn it') + LEND, { content: '<think>Hmm</think>\n\nOn it' }],
    ['thinking parts', delta({ content: thinking }) + LEND, { content: thinking }],
    [
      'signed details',
      delta(detail({ text: 'Hm' })) + delta(detail({ text: 'm', signature: 'c2ln' })) + LEND,
      detail({ text: 'Hmm', signature: 'c2ln' }),
    ],
    ['a signature', delta({ tool_calls: [{ ...entry(0, 'a', 'lend'), ...signed }] }), { tool_calls: [signed] }],
    ['a signature by itself', LEND + delta({ tool_calls: [signed] }), { tool_calls: [signed] }],
    [
      'a signature under a new index',
      LEND + delta({ tool_calls: [{ index: 1, ...signed }] }),
      { tool_calls: [signed] },
    ],
  ])('%s: stored once, and sent to its maker alone', async (_name, body, expected) => {
    const { ask, send, model } = await connect(body + DONE)
    const reply = await ask()
    expect(reply.text + JSON.stringify(reply.echo)).not.toContain('Hmm')
    expect((await send({ messages: history(reply, model.id) })).messages[0]).toMatchObject(expected)
    expect(JSON.stringify(await send({ messages: history(reply, 'other:m') }))).not.toMatch(/Hmm|c2ln/)
  })
})

test('a reply is the same however its bytes are split', () => {
  const bodies = fc.tuple(fc.string({ unit: 'grapheme' }), fc.constantFrom('\n', '\r\n', '\r'), fc.boolean())
  const holds = ([words, lineEnd, streamed]: [string, string, boolean], cuts: number[]) => {
    const [text, input] = [`书${words}🙂`, { words }]
    const body = streamed
      ? `: hi\n\n${say(text)}${call(0, 'a', 'lend', JSON.stringify(input))}${DONE}`.replaceAll('\n', lineEnd)
      : whole({ content: text, tool_calls: [entry(0, 'a', 'lend', input)] })
    const bytes = Buffer.from(`\ufeff${body}`)
    const packets = split(bytes.length, cuts).map((range) => bytes.subarray(...range))
    expect(read(packets)).toEqual({ text, calls: [{ wireId: 'a', name: 'lend', input }] })
  }
  fc.assert(fc.property(bodies, fc.array(fc.nat(), { maxLength: 300, size: 'max' }), holds), SEEDED)
})
