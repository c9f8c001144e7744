import { expect, test, vi } from 'vitest'
import { connect, event } from '../server.js'

vi.setConfig({ testTimeout: 30_000 })

const SEARCH = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'tides' } }
const FOUND = { type: 'web_search_tool_result', tool_use_id: SEARCH.id, content: [] }
const tools = [
  { name: 'web_search', description: '', inputSchema: {}, native: { id: 'anthropic.web_search_20250305' } },
]
const text = (words: string) => ({ type: 'text', text: words })

function answer(stream: boolean, stop_reason: string, content: any[]) {
  const usage = { input_tokens: 7, output_tokens: 3 }
  if (!stream) return JSON.stringify({ type: 'message', id: 'm', content, stop_reason, usage })
  const blocks = content.flatMap((block, index) => [
    { type: 'content_block_start', index, content_block: block.text ? text('') : block },
    ...(block.text ? [{ type: 'content_block_delta', index, delta: { type: 'text_delta', text: block.text } }] : []),
    { type: 'content_block_stop', index },
  ])
  const ending = [{ type: 'message_delta', delta: { stop_reason }, usage }, { type: 'message_stop' }]
  return [{ type: 'message_start', message: { id: 'm', usage } }, ...blocks, ...ending].map(event).join('')
}

const anthropic = (stream: boolean, ...answers: string[]) =>
  connect((response) => response.end(answers.length > 1 ? answers.shift() : answers[0]), {
    provider: 'anthropic',
    name: 'claude-sonnet-4-6',
    stream,
  })

test.each([true, false])('a paused turn is carried on as one reply (stream: %s)', async (stream) => {
  const { ask, send, requests, model } = await anthropic(
    stream,
    answer(stream, 'pause_turn', [text('Looking. '), SEARCH]),
    answer(stream, 'end_turn', [FOUND, text('Noon.')]),
  )
  const reply = await ask({ tools, toolChoice: 'required' })
  expect(reply).toMatchObject({
    text: 'Looking. Noon.',
    providerCalls: [{ name: 'web_search', input: SEARCH.input, output: [] }],
    usage: { inputTokens: 14, outputTokens: 6 },
  })
  expect(requests[1]!.body.messages.at(-1)).toEqual({ role: 'assistant', content: [text('Looking. '), SEARCH] })
  expect(requests[1]!.body.tool_choice).toBeUndefined()

  const said = { role: 'assistant', content: reply.text, echo: reply.echo, model: model.id } as const
  const later = await send({ tools, messages: [{ role: 'user', content: 'go' }, said] })
  expect(later.messages[1].content).toEqual([text('Looking. '), SEARCH, FOUND, text('Noon.')])
})

test('a turn that is paused for ever fails', async () => {
  const { ask, requests } = await anthropic(true, answer(true, 'pause_turn', [text('More.')]))
  await expect(ask({ tools })).rejects.toMatchObject({ code: 'too-large', retryable: false })
  expect(requests).toHaveLength(6)
})
