// Loopback stand-ins for five APIs. Each refuses what its provider's documentation says that it refuses.
import assert from 'node:assert/strict'
import { crc32 } from 'node:zlib'
import { event, serve } from '../server.js'

export const KEY = 'dummy-key-0123456789'

/** What the model is to say: text, or calls to the tools at these positions. */
export type Line = string | { tool: number; input: object }[]

interface Service {
  name: string
  keyHeader: string
  /** Checks the request, and gives the names of its tools. */
  check(body: any): string[]
  answer(line: Line, names: string[], signature?: string): string | Buffer
}

const alternate = (roles: string[]) => {
  for (const [at, role] of roles.entries()) assert.equal(role === 'user', at % 2 === 0, 'turns must alternate')
  assert.equal(roles.at(-1), 'user')
}
const pick = (list: any[] | undefined, field: string) => (list ?? []).flatMap((item) => item[field] ?? [])
const ofType = (list: any[] | undefined, type: string) => (list ?? []).filter((item) => item.type === type)
const checkTool = (name: string, schema: any) => {
  assert.match(name, /^[\w-]{1,64}$/)
  assert.ok(schema.type === 'object' && !schema.anyOf && !schema.oneOf, 'the root must be a plain object')
  return name
}

const anthropic: Service = {
  name: 'claude-sonnet-4-6',
  keyHeader: 'x-api-key',
  check({ messages, tools = [] }) {
    alternate(pick(messages, 'role'))
    for (const [at, { content }] of messages.entries()) {
      const ids = pick(ofType(content, 'tool_use'), 'id')
      assert.deepEqual(pick(messages[at + 1]?.content.slice(0, ids.length), 'tool_use_id'), ids)
      for (const id of ids) assert.ok(/^[\w-]+$/.test(id) && tools.length, 'bad id, or no tools')
      for (const { text } of ofType(content, 'text')) assert.ok(text.trim(), 'empty text')
      for (const block of ofType(content, 'thinking')) assert.equal(block.signature, 'anthropic-signature')
      if (ids[0]?.startsWith('toolu_')) assert.equal(content[0].thinking, 'Hmm', 'thinking must come first')
    }
    return tools.map((tool: any) => checkTool(tool.name, tool.input_schema))
  },
  answer(line, names, signature = 'anthropic-signature') {
    const block = (index: number, content_block: object, ...deltas: object[]) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]
    const said =
      typeof line === 'string'
        ? block(1, { type: 'text', text: '' }, { type: 'text_delta', text: line })
        : line.flatMap(({ tool, input }, at) =>
            block(
              at + 1,
              { type: 'tool_use', id: `toolu_${at}`, name: names[tool], input: {} },
              { type: 'input_json_delta', partial_json: JSON.stringify(input) },
            ),
          )
    return [
      { type: 'message_start', message: { id: 'm', usage: { input_tokens: 7 } } },
      ...block(
        0,
        { type: 'thinking', thinking: '' },
        { type: 'thinking_delta', thinking: 'Hmm' },
        { type: 'signature_delta', signature },
      ),
      ...said,
      {
        type: 'message_delta',
        delta: { stop_reason: typeof line === 'string' ? 'end_turn' : 'tool_use' },
        usage: { output_tokens: 3 },
      },
      { type: 'message_stop' },
    ]
      .map(event)
      .join('')
  },
}

export const geminiReply = (parts: object[], more: object = {}) =>
  event({ candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP', ...more }] })

const gemini = (signature: string): Service => ({
  name: 'gemini-3-pro-preview',
  keyHeader: 'x-goog-api-key',
  check({ contents, tools }) {
    assert.equal(contents[0].role, 'user')
    for (const [at, { parts }] of contents.entries()) {
      const calls = parts.filter((part: any) => part.functionCall)
      const results = pick(contents[at + 1]?.parts, 'functionResponse')
      assert.deepEqual(pick(results, 'name'), pick(pick(calls, 'functionCall'), 'name'))
      if (calls.length) assert.ok([signature, 'skip_thought_signature_validator'].includes(calls[0].thoughtSignature))
    }
    const declared = pick(tools, 'functionDeclarations')
    assert.doesNotMatch(JSON.stringify(declared), /\$ref|\$schema|additionalProperties|"const"/)
    for (const { name } of declared) assert.match(name, /^[A-Za-z_][\w.:-]{0,127}$/)
    return pick(declared, 'name')
  },
  answer: (line, names) =>
    geminiReply(
      typeof line === 'string'
        ? [{ text: line }]
        : line.map(({ tool, input }, at) => ({
            functionCall: { name: names[tool], args: input },
            thoughtSignature: at ? undefined : signature,
          })),
    ),
})

/** One message of Amazon's event stream encoding. */
function frame([type, payload]: [string, object]): Buffer {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  const checked = (bytes: Buffer) => Buffer.concat([bytes, word(crc32(bytes))])
  const header = (name: string, value: string) =>
    Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)])
  const headers = Buffer.concat([header(':message-type', 'event'), header(':event-type', type)])
  const body = Buffer.from(JSON.stringify(payload))
  const prelude = checked(Buffer.concat([word(16 + headers.length + body.length), word(headers.length)]))
  return checked(Buffer.concat([prelude, headers, body]))
}

const bedrock: Service = {
  name: 'us.anthropic.claude-sonnet-4-6',
  keyHeader: 'authorization',
  check({ messages, toolConfig }) {
    alternate(pick(messages, 'role'))
    for (const [at, { content }] of messages.entries()) {
      const ids = pick(pick(content, 'toolUse'), 'toolUseId')
      const results = pick(messages[at + 1]?.content, 'toolResult')
      assert.deepEqual(pick(results, 'toolUseId'), ids)
      for (const id of ids) assert.ok(/^[\w-]{1,64}$/.test(id) && toolConfig, 'bad id, or no toolConfig')
      for (const text of pick([...content, ...pick(results, 'content')], 'text')) assert.ok(text.trim(), 'blank text')
      if (ids[0]?.startsWith('tooluse_'))
        assert.deepEqual(content[0].reasoningContent.reasoningText, { text: 'Hmm', signature: 'bedrock-signature' })
    }
    const specs = pick(toolConfig?.tools, 'toolSpec')
    for (const { description } of specs) assert.ok(description)
    return specs.map(({ name, inputSchema }) => checkTool(name, inputSchema.json))
  },
  answer(line, names, signature = 'bedrock-signature') {
    const block = (contentBlockIndex: number, start: object | undefined, ...deltas: object[]): any[] => [
      ...(start ? [['contentBlockStart', { contentBlockIndex, start }]] : []),
      ...deltas.map((delta) => ['contentBlockDelta', { contentBlockIndex, delta }]),
      ['contentBlockStop', { contentBlockIndex }],
    ]
    const said =
      typeof line === 'string'
        ? block(1, undefined, { text: line })
        : line.flatMap(({ tool, input }, at) =>
            block(
              at + 1,
              { toolUse: { toolUseId: `tooluse_${at}`, name: names[tool] } },
              { toolUse: { input: JSON.stringify(input) } },
            ),
          )
    const thought = block(0, undefined, { reasoningContent: { text: 'Hmm' } }, { reasoningContent: { signature } })
    const stop = ['messageStop', { stopReason: typeof line === 'string' ? 'end_turn' : 'tool_use' }]
    return Buffer.concat([...thought, ...said, stop].map(frame))
  },
}

const responses: Service = {
  name: 'gpt-6-luna',
  keyHeader: 'authorization',
  check({ input, tools = [], store, include }) {
    assert.ok(store === false && include.includes('reasoning.encrypted_content'))
    assert.deepEqual(ofType(input, 'item_reference'), [], 'nothing was stored')
    const ids = pick(ofType(input, 'function_call'), 'call_id')
    assert.deepEqual(pick(ofType(input, 'function_call_output'), 'call_id'), ids)
    const first = input.findIndex((item: any) => item.call_id === 'call_0')
    if (first >= 0) assert.equal(input[first - 1].encrypted_content, 'openai-responses-signature')
    for (const tool of tools) assert.equal(tool.strict, false, 'these schemas are not strict')
    return tools.map((tool: any) => checkTool(tool.name, tool.parameters))
  },
  answer(line, names) {
    const item = (output_index: number, item: object, ...between: object[]) => [
      { type: 'response.output_item.added', output_index, item },
      ...between,
      { type: 'response.output_item.done', output_index, item: { ...item, status: 'completed' } },
    ]
    const said =
      typeof line === 'string'
        ? item(1, { type: 'message', id: 'msg' }, { type: 'response.output_text.delta', item_id: 'msg', delta: line })
        : line.flatMap(({ tool, input }, at) =>
            item(at + 1, {
              type: 'function_call',
              id: `fc_${at}`,
              call_id: `call_${at}`,
              name: names[tool],
              arguments: JSON.stringify(input),
            }),
          )
    return [
      ...item(0, { type: 'reasoning', id: `rs_${typeof line}`, encrypted_content: 'openai-responses-signature' }),
      ...said,
      { type: 'response.completed', response: { usage: { input_tokens: 7, output_tokens: 3 } } },
    ]
      .map(event)
      .join('')
  },
}

export const SERVICES: Record<string, Service> = {
  anthropic,
  google: gemini('google-signature'),
  vertex: gemini('vertex-signature'),
  bedrock,
  'openai-responses': responses,
}

/** Answers with the lines in turn, then with the last one again. */
export async function service(provider: string, ...lines: Line[]) {
  const { name, keyHeader, check, answer } = SERVICES[provider]!
  const { origin, requests } = await serve((response) => {
    const { headers, body } = requests.at(-1)!
    try {
      assert.ok(headers[keyHeader]?.includes(KEY), 'no key')
      for (const [, maker] of JSON.stringify(body).matchAll(/([a-z-]+)-signature/g)) assert.equal(maker, provider)
      response.end(answer(lines[requests.length - 1] ?? lines.at(-1)!, check(body)))
    } catch (error) {
      response.writeHead(400).end(JSON.stringify({ error: { message: (error as Error).message } }))
    }
  })
  return { requests, model: { provider, name, baseURL: origin, apiKey: KEY, maxRetries: 0 } }
}
