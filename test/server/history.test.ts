import { describe, expect, it } from 'vitest'
import type { Model } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { gate } from '../support/agents.js'
import { testServer } from '../support/server.js'

describe("a session's requests", () => {
  it('are read in pages with the permission, and hidden from its owner and from admins', async () => {
    const { ann, admin, user } = await testServer({ instructions: 'The secret recipe' })
    const reader = await user('reader', { permissions: ['threads:read'] })
    const path = await ann.session()
    for (const text of ['One', 'Two']) await ann.say(path, text)
    await ann.json(403, 'GET', `${path}/requests`)
    await admin.json(404, 'GET', `${path}/requests`)
    expect(JSON.stringify(await ann.json(200, 'GET', `${path}/journal`))).not.toContain('recipe')

    const first = await reader.json(200, 'GET', `${path}/requests?limit=1`)
    expect(first.items).toMatchObject([{ instructions: 'The secret recipe', reply: { text: 'Hello.' } }])
    const rest = await reader.json(200, 'GET', `${path}/requests?cursor=${first.nextCursor}`)
    expect(rest.items.map(({ messages }: any) => messages.length)).toEqual([3])
  })
})

it('exports a session, and replays it with another model', async () => {
  const model = scriptedModel(() => ({ calls: [{ name: 'stray' }] }))
  const { ann, user } = await testServer({ models: { other: { model }, dear: { model, permission: 'rich' } } })
  const reader = await user('reader', { permissions: ['threads:read'] })
  const path = await ann.session()
  for (const text of ['One', 'Two']) await ann.say(path, text, { metadata: { city: 'Oslo' } })
  await ann.json(403, 'GET', `${path}/export`)
  await ann.json(403, 'POST', `${path}/replay`, {})
  const { steps, masked } = await reader.json(200, 'GET', `${path}/export?mask=city,zip`)
  expect(masked).toEqual({ city: 1, zip: 0 })

  expect(await reader.json(200, 'POST', `${path}/replay`, {})).toMatchObject({ same: true })
  const { differences } = await reader.json(200, 'POST', `${path}/replay`, { model: 'other', from: steps[1].seq })
  expect(differences).toMatchObject([{ step: 2, invalidCalls: 1, recorded: { text: 'Hello.' } }])
  await reader.json(403, 'POST', `${path}/replay`, { model: 'dear' })
  await reader.json(422, 'POST', `${path}/replay`, { model: 'openai:any' })
})

it('shows text that was streamed before a stop, ahead of the message that stopped it', async () => {
  const stuck = gate<never>()
  const model: Model = {
    id: 'slow',
    async respond({ messages }, { onDelta }) {
      if (messages.length > 1) return { text: 'Short.', calls: [] }
      onDelta({ type: 'text', text: 'Once upon' })
      return stuck.pass()
    },
  }
  const { ann } = await testServer({ model })
  const path = await ann.session()
  await ann.json(202, 'POST', `${path}/messages`, { content: 'Tell' })
  await stuck.reached
  await ann.say(path, 'Shorter', { onBusy: 'interrupt' })
  const seen: unknown[] = []
  for (let cursor = '0'; cursor; ) {
    const page = await ann.json(200, 'GET', `${path}/messages?limit=1&cursor=${cursor}`)
    seen.push(...page.items.map(({ content, stopped }: any) => (stopped ? `${content}…` : content)))
    cursor = page.nextCursor
  }
  expect(seen).toEqual(['Tell', 'Once upon…', 'Shorter', 'Short.'])
})
