import { expect, test } from 'vitest'
import { providerFailure } from '../../src/models/failures.js'
import { resolveModel } from '../../src/models/resolve.js'
import { call, DONE, event, finish, replyTo, say, TOOLS } from './server.js'

function fromSdk(raw: string, unified: string, content: object[]) {
  const doGenerate = async () => ({ content, finishReason: { raw, unified }, warnings: [] })
  const model = {
    specificationVersion: 'v3',
    provider: 'p',
    modelId: 'm',
    supportedUrls: {},
    doGenerate,
    doStream() {},
  }
  return resolveModel({ model: model as any, stream: false }).respond(
    { messages: [{ role: 'user', content: 'go' }], tools: TOOLS },
    { abortSignal: new AbortController().signal, onDelta() {} },
  )
}

const CALL = { type: 'tool-call', toolCallId: 'a', toolName: 'lend', input: '{}' }

test.each(['stop', 'STOP', 'eos', 'eos_token', 'end_turn', 'tool_use', 'completed', 'length', 'null', ''])(
  'the reason "%s" gives no warning',
  async (reason) => expect(await replyTo(say('Hi') + finish(reason) + DONE)).not.toHaveProperty('warnings'),
)

test.each(['repetition', 'TOO_MANY_TOOL_CALLS', 'MISSING_THOUGHT_SIGNATURE'])('%s gives a warning', async (reason) => {
  const warned = { text: 'Hi', warnings: [expect.stringContaining(reason)] }
  expect(await replyTo(say('Hi') + finish(reason) + finish() + DONE)).toMatchObject(warned)
  expect(await fromSdk(reason, 'other', [{ type: 'text', text: 'Hi' }])).toMatchObject(warned)
})

test.each([
  ['UNEXPECTED_TOOL_CALL', 'other', 0],
  ['MALFORMED_FUNCTION_CALL', 'error', 1],
  ['TOO_MANY_TOOL_CALLS', 'other', 1],
  ['MISSING_THOUGHT_SIGNATURE', 'other', 1],
])('a call that comes with %s is kept', async (reason, kind, warnings) => {
  const chat = await replyTo(call(0, 'a', 'lend', '{}') + finish(reason) + DONE)
  for (const reply of [chat, await fromSdk(reason, kind, [CALL])]) {
    expect(reply.calls).toMatchObject([{ name: 'lend', input: {} }])
    expect(reply.warnings ?? []).toHaveLength(warnings)
  }
})

test.each([
  ['UNEXPECTED_TOOL_CALL', { code: 'bad-reply', retryable: true }],
  ['MALFORMED_FUNCTION_CALL', { code: 'bad-reply', retryable: true }],
  ['MISSING_THOUGHT_SIGNATURE', { code: 'bad-request', providerStatus: 400 }],
  ['SAFETY', { code: 'filtered', providerStatus: 400 }],
])('%s with nothing else fails', async (reason, failure) => {
  await expect(replyTo(finish(reason) + DONE)).rejects.toMatchObject(failure)
  await expect(fromSdk(reason, 'other', [])).rejects.toMatchObject(failure)
})

test.each([
  [429, 'insufficient_quota', 'Allocated quota exceeded, please increase your quota limit.', 'rate-limit', true],
  [429, 'insufficient_quota', 'Over your quota of tokens per minute', 'rate-limit', true],
  [429, 'insufficient_quota', 'RateLimitError: check your plan and billing details', 'quota', false],
  [429, 'insufficient_quota', 'Free allocated quota exceeded.', 'quota', false],
  [429, '', 'Too many tokens per minute. Reduce the context length or wait.', 'rate-limit', true],
  [400, '', 'Range of input length should be [1, 8000]', 'context-length', false],
  [400, '', '输入长度超过了模型的限制', 'context-length', false],
  [500, '', 'Prompt 超长', 'context-length', false],
  [400, '', '图片大小超过限制', 'bad-request', false],
])('%i %s "%s" is %s', (status, type, message, code, retryable) => {
  expect(providerFailure({ error: { type, message } }, status)).toMatchObject({
    code,
    retryable,
    providerStatus: status,
  })
})

test('a quota that says when to come back is tried again, and stays a quota', () => {
  const failure = providerFailure({ error: { code: 'insufficient_quota' } }, 429, { 'retry-after': '2' })
  expect(failure).toMatchObject({ code: 'quota', retryable: true, retryAfterMs: 2000 })
})

test.each([
  { usage: { prompt_tokens: 9, num_cached_tokens: 4 } },
  { choices: [{ delta: {}, usage: { prompt_tokens: 9, cached_tokens: 4 } }] },
])('cached tokens are read from %j', async (chunk) => {
  expect((await replyTo(say('Hi') + event(chunk) + DONE)).usage).toMatchObject({ inputTokens: 9, cachedTokens: 4 })
})
