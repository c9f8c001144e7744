import { describe, expect, it } from 'vitest'
import { z } from 'zod'
import { calculate } from '../../examples/assistant/calculate.mjs'
import { chooseModel } from '../../src/cli/choose-model.js'
import { demoModel } from '../../src/cli/demo/demo-model.js'
import { compileSchema } from '../../src/schema/schema.js'

const text = z.string()
const tools = Object.entries({
  current_time: { timeZone: text.optional() },
  calculate: { expression: text },
  save_note: { title: text, text },
  list_notes: {},
  read_note: { title: text },
  delete_note: { title: text },
  user_location: {},
  getWeather: { city: text, unit: z.enum(['celsius', 'fahrenheit']).optional() },
  'order.refund': { orderId: text },
  pay: { amount: z.number(), orderId: text },
}).map(([name, shape]) => ({ name, description: '', inputSchema: compileSchema(z.object(shape)).json }))

function ask(content) {
  const options = { abortSignal: new AbortController().signal, onDelta() {} }
  return demoModel.respond({ messages: [{ role: 'user', content }], tools }, options)
}

describe('the demo model', () => {
  it.each([
    ['What time is it in New York?', { current_time: { timeZone: 'America/New_York' } }],
    ['what time is it?', { current_time: {} }],
    ['北京现在几点？', { current_time: { timeZone: 'Asia/Shanghai' } }],
    ['现在几点', { current_time: {} }],
    ['what is 12 times 3', { calculate: { expression: '12 * 3' } }],
    ['（1+2）乘以3等于多少', { calculate: { expression: '(1+2)*3' } }],
    ['save a note shopping: milk and time', { save_note: { title: 'shopping', text: 'milk and time' } }],
    ['保存笔记 购物：牛奶', { save_note: { title: '购物', text: '牛奶' } }],
    ['删除笔记 购物', { delete_note: { title: '购物' } }],
    ['read the note shopping', { read_note: { title: 'shopping' } }],
    ['show my notes', { list_notes: {} }],
    ['list my notes and where am I?', { list_notes: {}, user_location: {} }],
    ['in fahrenheit, the weather in Oban?', { getWeather: { city: 'Oban', unit: 'fahrenheit' } }],
    ['上海的天气', { getWeather: { city: '上海' } }],
    ['please refund order A-42', { 'order.refund': { orderId: 'A-42' } }],
    ['pay A-42 with 20 dollars', { pay: { orderId: 'A-42', amount: 20 } }],
    ['read_note {"title":"x"}', { read_note: { title: 'x' } }],
    ['hello', {}],
    ['delete a note', {}],
  ])('%s', async (said, expected) => {
    const { calls } = await ask(said)
    expect(Object.fromEntries(calls.map((call) => [call.name, call.input]))).toEqual(expected)
  })
})

it.each([
  [{ TOOLYARD_MODEL: ' ' }, demoModel],
  [{ TOOLYARD_MODEL: 'ollama:qwen3:8b', OPENAI_API_KEY: 'k' }, 'ollama:qwen3:8b'],
  [{ OPENAI_API_KEY: 'k' }, { provider: 'openai', name: 'gpt-6-luna', apiKey: 'k' }],
  [
    { TOOLYARD_MODEL: 'qwen3:8b', OPENAI_BASE_URL: 'http://localhost/v1' },
    { provider: 'openai-compatible', name: 'qwen3:8b', baseURL: 'http://localhost/v1' },
  ],
])('chooses a model from %j', (env, model) => {
  expect(chooseModel(env).model).toEqual(model)
})

it("the example's calculator follows precedence and runs no code", () => {
  expect(['2+3*4', '-2^2', '2^3^2', '0.1+0.2', 'sqrt(9)-1-1'].map(calculate)).toEqual([14, -4, 512, 0.3, 1])
  for (const bad of ['process.exit()', 'constructor(1)', '(1', '1 2', ''])
    expect(() => calculate(bad)).toThrow('Expected')
})
