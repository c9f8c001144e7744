import { setImmediate } from 'node:timers/promises'
import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { describe, expect, test } from 'vitest'
import { testAgent } from '../../support/agents.js'
import { connect, serve } from '../server.js'
import { geminiReply, KEY } from './services.js'

const input = { id: 'NUMBER' }
const parts = [{ functionCall: { name: 'lend', args: input } }]
const content = [{ type: 'tool_use', id: 'a', name: 'lend', input }]
const message = { role: 'assistant', content: [{ toolUse: { toolUseId: 'a', name: 'lend', input } }] }
const usage = { input_tokens: 1, output_tokens: 1, inputTokens: 1, outputTokens: 1, totalTokens: 2 }
const ROUNDED = ['9007199254740993', '-1000000000000000001', '1000000000000000000000001']

describe.each([
  ['google', true, geminiReply(parts)],
  ['vertex', false, geminiReply(parts).slice('data: '.length)],
  ['anthropic', false, JSON.stringify({ type: 'message', content, stop_reason: 'tool_use', usage })],
  ['bedrock', false, JSON.stringify({ output: { message }, stopReason: 'tool_use', usage })],
])('%s, whose package parses the arguments (stream: %s)', (provider, stream, body) => {
  async function callWith(number: string) {
    const [before, after] = body.split('"NUMBER"')
    const { ask } = await connect(
      async (response) => {
        response.write(before + number.slice(0, 9))
        await setImmediate()
        response.end(number.slice(9) + after)
      },
      { provider, stream },
    )
    return (await ask()).calls[0]
  }

  test.each(ROUNDED)('%s is an error for the model', async (number) => {
    expect(await callWith(number)).toMatchObject({ malformed: { problem: expect.stringContaining('as a string') } })
  })

  test.each(['9007199254740991', '6.02e23', '100000000000000000000', '"9007199254740993"'])('%s runs', async (text) => {
    expect((await callWith(text))!.input).toEqual({ id: JSON.parse(text) })
  })
})

test.each(ROUNDED)('%s never runs from a model object, whose bytes we do not see', async (number) => {
  const { origin, requests } = await serve((response) =>
    response.end(requests.length > 1 ? geminiReply([{ text: 'ok' }]) : geminiReply(parts).replace('"NUMBER"', number)),
  )
  const model = createGoogleGenerativeAI({ baseURL: origin, apiKey: KEY })('gemini-3-flash-preview')
  const run = await testAgent({ model, tools: { lend: { inputSchema: {}, execute: () => 'ran' } } }).generate('go')
  expect(run.calls[0]!.outcome).not.toBe('ok')
  expect(JSON.stringify(requests[1]!.body)).toContain('as a string')
})
