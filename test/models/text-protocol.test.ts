import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { ToolyardError } from '../../src/core/errors.js'
import type { Model, ModelDelta, ModelReply, ModelRequest } from '../../src/core/model.js'
import { textProtocol } from '../../src/models/text/protocol.js'
import { seeded } from '../support/properties.js'
import { toolsNamed } from './server.js'

const tools = toolsNamed('find', 'Lend a book', '查询')
const find = { name: 'find', input: { q: 1 } }
const tag = (name = 'find') => `<tool_call>\n{"name": "${name}", "arguments": {"q": 1}}\n</tool_call>`
const ACTION = 'Action: find\nAction Input: {"q": 1}'

/** The model gives these replies in turn, and the last one for ever, in pieces of the given sizes. */
async function ask(replies: (string | Partial<ModelReply>)[], request: Partial<ModelRequest> = {}, sizes = [1]) {
  const requests: ModelRequest[] = []
  const deltas: ModelDelta[] = []
  let live = ''
  const joined = (type: string) => deltas.flatMap((delta) => (delta.type === type ? [delta.text] : [])).join('')
  const inner: Model = {
    id: 'local:m',
    async respond(asked, { onDelta }) {
      const next = replies[requests.push(asked) - 1] ?? replies.at(-1)
      const reply = { text: '', calls: [], ...(typeof next === 'string' ? { text: next } : next) }
      for (let at = 0, n = 0; sizes.length && at < reply.text.length; ) {
        const size = sizes[n++ % sizes.length]!
        onDelta({ type: 'text', text: reply.text.slice(at, at + size) })
        at += size
      }
      live = joined('text')
      return { ...reply, usage: { inputTokens: 10, outputTokens: 1 } }
    },
  }
  const reply = await textProtocol(inner).respond(
    { messages: [{ role: 'user', content: 'go' }], tools, ...request },
    { abortSignal: new AbortController().signal, onDelta: (delta) => deltas.push(delta) },
  )
  const shown = joined('text')
  // Only long prose that proves to be a preamble is shown and then left out of the text.
  if (shown !== reply.text) expect([shown.length > 200, shown.endsWith(reply.text)]).toEqual([true, true])
  expect(joined('reasoning')).toBe(reply.reasoning ?? '')
  return { ...reply, requests, live, shown }
}

describe('a call is read from', () => {
  test.each([
    `Thought: look\n${ACTION}\nObservation: 2\nAction: find\nAction Input: {"q": 2}\nFinal Answer: 2`,
    `I will look.\r\n\r\nAction: find  \r\nAction Input: {"q": 1}\r\n`,
    `\`\`\`\nThought: look\n${ACTION}\n\`\`\``,
    '**Thought:** look\n**Action:** `find`\n**Action Input**: {"q": 1}',
    'Thought：查\nAction：find\nAction Input：{"q": 1}',
    'ACTION 1: [Find]\naction_input 1:\n```json\n{\n  "q": 1\n}\n```',
    'Thought: look. Action: find Action Input: {"q": 1}',
    'Action:\nfind\nAction Input: "{\\"q\\": 1}"',
    'Thought: look\nAction:\n```json\n{"action": "find", "action_input": {"q": 1}}\n```',
    '```json\n{"thought": "hm", "action": "find", "action_input": {"q": 1}}\n```',
    'Action: functions.find\nAction Input: {"q": 1}',
    'Action: find()\nAction Input: {"q": 1}',
    '{"name": "find", "parameters": {"q": 1}}',
    `Thought: rest\nAction: None\nAction Input: None\nThought: no, look\n${ACTION}`,
    `${tag()}\n<tool_response>1</tool_response>\n${tag('查询')}`,
    '<tool_call>{"name": "find", "arguments": "{\\"q\\": 1}"}',
  ])('%j', async (text) => {
    expect(await ask([text])).toMatchObject({ text: '', calls: [find], requests: { length: 1 } })
  })

  test('several tags, after words for the user', async () => {
    const reply = await ask([`One moment.\n${tag()}\n${tag('Lend a book')}`])
    expect(reply).toMatchObject({ text: 'One moment.', calls: [find, { name: 'Lend a book' }] })
  })

  test.each([
    `${tag()}\nFor the final answer I also need\n${tag()}`,
    `<tool_call>${'{"name": "find", "arguments": {"q": 1}}\n'.repeat(2)}</tool_call>`,
  ])('each part of %j', async (text) => {
    expect((await ask([text])).calls).toEqual([find, find])
  })

  test('a blank input before an invented observation', async () => {
    expect((await ask(['Action: find\nAction Input:\nObservation: 3'])).calls).toEqual([{ name: 'find', input: {} }])
  })

  test('input that holds marks', async () => {
    const input = { q: '} Final Answer: x </tool_call> ``` "\nObservation: y' }
    const call = { name: 'find', arguments: input }
    for (const text of [`Action: find\nAction Input: ${JSON.stringify(input)}`, `<tool_call>${JSON.stringify(call)}`]) {
      expect((await ask([text])).calls).toEqual([{ name: 'find', input }])
    }
  })
})

describe('the answer', () => {
  test.each([
    ['```\nThought: done\nFinal Answer: 42\n```\n', '42'],
    ['I know it. Final Answer: 42', '42'],
    ['**Final Answer:** **42**', '**42**'],
    ['```\nFinal Answer: Run\n```sh\nls\n```\n```', 'Run\n```sh\nls\n```'],
    ['Thought: easy\nAction: None\nAction Input: None\nFinal Answer: 42', '42'],
    ['Action: {"action": "Final Answer", "action_input": "42"}', '42'],
    ['Final Answer: Notes\nAction: call Ann\nObservation: none', 'Notes\nAction: call Ann\nObservation: none'],
    [`Final Answer: Write\n\`\`\`\n${ACTION}\n\`\`\``, `Write\n\`\`\`\n${ACTION}\n\`\`\``],
    ['Final Answer: 42\n\nThought: again\nFinal Answer: 43', '42'],
    ['```\nFinal Answer: 42\n```\n\n```\nThought: again\nFinal Answer: 42\n```', '42'],
    ['Final Answer: A diary\nThought: rain', 'A diary\nThought: rain'],
    ['```\nhello\n```', 'hello'],
  ])('of %j is %j', async (text, answer) => {
    expect(await ask([text])).toMatchObject({ text: answer, calls: [] })
  })

  test.each([
    'Paris.',
    'My final answer: Paris.',
    'Minutes\nAction: call Ann',
    'Minutes\nObservation: it rained',
    '{"name": "Ann", "input": 3}',
    '```python\nprint(1)\n```',
    'Use the `<tool_call>` tag.',
  ])('with no markup is the reply: %j', async (text) => {
    expect(await ask([text])).toMatchObject({ text, calls: [] })
  })

  test('streams before the reply ends, apart from the thought', async () => {
    const reply = await ask(['Thought: I know\nFinal Answer: It is Paris.'])
    expect(reply).toMatchObject({ live: 'It is Paris.', reasoning: 'I know' })
  })
})

describe('long text with no label', () => {
  const prose = 'The tide turns at noon. '.repeat(12).trim()

  test('streams before the reply ends', async () => {
    const text = `${prose}\n\`\`\`sh\nls\n\`\`\`\nSee.`
    expect(await ask([text])).toMatchObject({ live: text, shown: text, text })
  })

  test.each([ACTION, tag(), '```json\n{"action": "find", "action_input": {"q": 1}}\n```'])(
    'is words for the user before %j',
    async (action) => {
      expect(await ask([`${prose}\n${action}`])).toMatchObject({ shown: prose, text: prose, calls: [find] })
    },
  )

  test('is no part of a labelled answer', async () => {
    expect(await ask([`${prose}\nFinal Answer: 42`])).toMatchObject({ shown: `${prose}\n\n42`, text: '42' })
  })

  test.each([`\`\`\`\n${prose}\n\`\`\``, `Observation: ${prose}\nFinal Answer: 1`])('waits in %j', async (text) => {
    expect((await ask([text])).live).not.toContain('tide')
  })
})

describe('asking again', () => {
  test.each([
    'Action: find\nAction Input: {"q": 1',
    "Action: find\nAction Input: {'q': 1}\nObservation: 2\nFinal Answer: 2",
    'Action: find\nAction Input: books',
    'Action: find\nAction Input: {"q": 10000000000000001}',
    '<tool_call>{"name": "find", "arguments": {"q": 10000000000000001}}</tool_call>',
    'Action: find\nAction Input:',
    'Action: find\nAction Input: {"q": 1}{"q": 2}',
    'Action: find({"q": 1})',
    'Action: find\nObservation: 2\nFinal Answer: 2',
    'Action Input: {"q": 1}',
    'Thought: I should look',
    '{"action": "find", "action_input": {"q"',
    '<tool_call>{"name": "find", "q": 1}</tool_call>',
    '<tool_call><function=find></function></tool_call>',
    `${tag()}<tool_call>{"name": "fi`,
    { text: 'I will look.\n<tool_c', truncated: true },
    { text: 'I will look.\nAction: fi', truncated: true },
  ])('follows %j', async (bad) => {
    const { requests, ...reply } = await ask([bad, ACTION])
    expect(reply).toMatchObject({ text: '', calls: [find], usage: { inputTokens: 20, outputTokens: 2 } })
    expect(reply.contextTokens).toBe(11)
    expect(requests[1]!.messages.at(-1)!.content).toContain('Nothing was run')
  })

  test('ends after three tries', async () => {
    await expect(ask(['Action: find', 'Action: find', 'Action: find', ACTION])).rejects.toMatchObject({
      code: 'bad-reply',
      retryable: false,
    })
  })

  test('enforces toolChoice, and shows nothing of a refused answer', async () => {
    const forced = await ask(['Final Answer: no', tag('查询'), ACTION], { toolChoice: { name: 'find' } })
    expect(forced).toMatchObject({ text: '', calls: [find] })
    expect(forced.requests[0]!.instructions).toContain('must use the tool "find"')
    expect((await ask(['no', ACTION], { toolChoice: 'required' })).calls).toEqual([find])
    expect(await ask([ACTION, 'Final Answer: 1'], { toolChoice: 'none' })).toMatchObject({ text: '1', calls: [] })
    await expect(ask([ACTION], { toolChoice: { name: 'gone' } })).rejects.toThrow('not on offer')
  })
})

test("tools and another model's calls are sent as text", async () => {
  const calls = ['a', 'b'].map((id) => ({ id, ...find }))
  const { requests } = await ask(['ok'], {
    instructions: 'Be kind.',
    outputSchema: { type: 'object' },
    messages: [
      { role: 'user', content: 'go' },
      { role: 'assistant', content: '', calls, reasoning: 'private', echo: 'signed', model: 'other:m' },
      { role: 'tool', callId: 'a', name: 'find', content: 'one' },
      { role: 'tool', callId: 'b', name: 'find', content: '' },
      { role: 'user', content: 'more' },
    ],
  })
  expect(requests[0]).toEqual({
    instructions: expect.stringMatching(/^Be kind\..*Tool: Lend a book/s),
    tools: [],
    messages: [
      { role: 'user', content: 'go' },
      {
        role: 'assistant',
        content: Array(2).fill('<tool_call>{"name":"find","arguments":{"q":1}}</tool_call>').join('\n'),
      },
      {
        role: 'user',
        content: 'Observation 1 (find): one\n\nObservation 2 (find): (no output)\n\nThe user then wrote:\n\nmore',
      },
    ],
  })
})

test('any reply reads the same however it is split, and its deltas add up', async () => {
  const marks = ['Thought:', 'Action:', 'Action Input:', 'Final Answer:', '**Final Answer**：', 'Observation:', '```']
  const scraps = ['\n', '\n', '\r\n', ' ', '    ', '`', '*', '## ', '.', 'find', 'Act', 'a', '1', '{', '}', '"', '😀']
  const piece = fc.constantFrom(...marks, ...marks.map((mark) => `\n${mark} `), ...scraps, ACTION, tag(), '<tool_call>')
  const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 })
  const read = async (text: string, split: number[]) => {
    const { text: answer, calls, reasoning } = await ask([text, 'again'], {}, split)
    return { answer, calls, reasoning }
  }
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { maxLength: 20, size: 'max' }), sizes, async (pieces, split) => {
      expect(await read(pieces.join(''), split)).toEqual(await read(pieces.join(''), []))
    }),
    seeded(3000),
  )
})

test.each([' ', '`', '\n{', '\n{}', '\nAction: x', '\nAction: "', '\nAction: {', ' <tool_call> a', 'Observation', '['])(
  'a long run of %j is read to its end',
  async (unit) => {
    const flood = unit.repeat(200_000 / unit.length)
    for (const start of ['', 'Thought: x', 'Final Answer: x', tag(), '<tool_call>']) {
      const { text, calls } = await ask([`${start}${flood}.`, 'again'], {}, [50])
      expect(text.length + calls.length).toBeGreaterThan(0)
    }
  },
  30_000,
)

test('a refusal after a correction keeps its status, and the tokens that were spent', async () => {
  const usage = { inputTokens: 10, outputTokens: 1 }
  const respond: Model['respond'] = async ({ messages }) => {
    if (messages.length > 1) throw new ToolyardError('unavailable', 'No', { providerStatus: 500 })
    return { text: 'No call', calls: [], usage }
  }
  const asked = textProtocol({ id: 'local:m', respond }).respond(
    { messages: [{ role: 'user', content: 'go' }], tools, toolChoice: 'required' },
    { abortSignal: new AbortController().signal, onDelta() {} },
  )
  await expect(asked).rejects.toMatchObject({ providerStatus: 500, usage })
})
