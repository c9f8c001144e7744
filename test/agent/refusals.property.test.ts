import fc from 'fast-check'
import { expect, it } from 'vitest'
import { createAgent, type ModelRequest, withFiles } from '../../src/index.js'
import { anyTool, call } from '../support/agents.js'
import { seeded } from '../support/properties.js'
import { filesIn, isSummary, picture, refusing, said } from './refusing.js'

const anyMessage = (test: (message: any, before: any) => boolean) => {
  return ({ messages }: ModelRequest) => messages.some((message, at) => test(message, messages[at - 1]))
}

/** The classes of content that a stand-in may refuse. */
const RULES: Record<string, (request: ModelRequest) => boolean> = {
  'any file': (request) => filesIn(request).length > 0,
  'one file': (request) => filesIn(request).includes('bad'),
  'many files': (request) => filesIn(request).length > 2,
  'a word': (request) => said(request).includes('rhubarb'),
  length: (request) => said(request).length > 5000,
  'many messages': ({ messages }) => messages.length > 9,
  'two calls in a turn': anyMessage(({ calls }) => calls?.length > 1),
  'a role twice': anyMessage(({ role }, before) => role !== 'tool' && role === before?.role),
  'a user after a result': anyMessage(({ role }, before) => role === 'user' && before?.role === 'tool'),
  'a system turn': anyMessage(({ role }) => role === 'system'),
  results: anyMessage(({ role }) => role === 'tool'),
  'a pattern': ({ tools }) => JSON.stringify(tools).includes('"pattern"'),
}

const words = fc.constantFrom('tea', 'rhubarb', '潮汐'.repeat(700), 'tide '.repeat(1500), '')
const names = fc.array(fc.constantFrom('good', 'bad'), { maxLength: 2 })
const turn = fc.record({
  system: fc.option(words, { freq: 2 }),
  text: words,
  files: names,
  results: fc.array(fc.record({ text: words, files: names }), { maxLength: 3 }),
  reply: words,
})
const rules = fc.uniqueArray(fc.constantFrom(...Object.keys(RULES)), { minLength: 1, maxLength: 3 })
const wording = fc.constantFrom('请求有误', 'Invalid image.', 'Roles must alternate.', 'Invalid schema.')

it('answers a plain message, whatever the history holds and whatever the model refuses', async () => {
  const history = fc.array(turn, { minLength: 1, maxLength: 5 })
  const scenario = fc.record({ history, rules, wording, status: fc.constantFrom(400, 500), strictFrom: fc.nat(5) })
  await fc.assert(
    fc.asyncProperty(scenario, async ({ history, rules, wording, status, strictFrom }) => {
      let strict = false
      let current: (typeof history)[number] | undefined
      let results: (typeof history)[number]['results'] = []
      const answer = ({ messages }: ModelRequest) => {
        const hasCalled = messages.findLast(({ role }) => role !== 'system')?.role === 'tool' || results.length === 0
        return hasCalled ? (current?.reply ?? 'ok') : { calls: results.map((input) => call('look', input)) }
      }
      const model = refusing((request) => strict && rules.some((rule) => RULES[rule]!(request)), {
        status,
        words: wording,
        answer,
      })
      const look = anyTool({
        inputSchema: { type: 'object', properties: { id: { type: 'string', pattern: '^a$' } } },
        execute({ text, files }) {
          results = []
          return withFiles(text, files.map(picture))
        },
      })
      const agent = createAgent({ model, tools: { look } })
      try {
        for (const [at, each] of history.entries()) {
          // A provider's rules can change, so it may refuse what it once accepted.
          strict = at >= strictFrom
          current = each
          results = each.results
          const content = [{ type: 'text', text: `Say ${each.text}` } as const, ...each.files.map(picture)]
          const system = each.system ? [{ role: 'system', content: each.system } as const] : []
          await agent.generate([...system, { role: 'user', content }], { threadId: 't' })
        }
        strict = true
        current = undefined
        results = []
        const before = model.requests.length
        const run = await agent.generate('Hello?', { threadId: 't' })
        const sent = model.requests.slice(before).filter((request) => !isSummary(request))
        expect([run.status, run.error?.message]).toEqual(['done', undefined])
        expect(sent.length).toBeLessThanOrEqual(6)
        expect(sent.filter((request) => !said(request).includes('Hello?'))).toEqual([])
      } finally {
        await agent.close()
      }
    }),
    seeded(150),
  )
})
