import { describe, expect, it } from 'vitest'
import { fakeClock, scriptedModel } from '../../src/testing/index.js'

const user = { role: 'user', content: 'hi' }
function ask(model, { messages = [user] as any[], signal = new AbortController().signal, onDelta = (_) => {} } = {}) {
  return model.respond({ messages, tools: [] }, { abortSignal: signal, onDelta })
}

describe('scriptedModel', () => {
  it('streams each reply in pieces that add up to it', async () => {
    const deltas: any[] = []
    const script = { text: 'Let me look\nthat up 🙂', reasoning: 'hm', calls: [{ name: 'find', input: { id: 42 } }] }
    expect(await ask(scriptedModel([script]), { onDelta: (delta) => void deltas.push(delta) })).toEqual(script)
    const texts = (type) => deltas.filter((delta) => delta.type === type).map((delta) => delta.text)
    expect(texts('text').length).toBeGreaterThan(1)
    expect(['reasoning', 'text', 'call'].map((type) => texts(type).join(''))).toEqual(['hm', script.text, '{"id":42}'])
  })

  it('throws errors as they are, records requests as they were, and says when it has run out', async () => {
    const error = new Error('down')
    const model = scriptedModel([error])
    const messages = [user]
    await expect(ask(model, { messages })).rejects.toBe(error)
    messages.push(user)
    await expect(ask(model, { messages })).rejects.toThrow('ran out')
    expect(model.requests.map((request) => request.messages.length)).toEqual([1, 2])
  })

  it('stops at the signal though the script never answers', async () => {
    const controller = new AbortController()
    const asked = ask(
      scriptedModel(() => new Promise(() => {})),
      { signal: controller.signal },
    )
    controller.abort(new Error('stop'))
    await expect(asked).rejects.toThrow('stop')
  })

  const calls = (...ids) => ({ role: 'assistant', content: '', calls: ids.map((id) => ({ id, name: 't', input: {} })) })
  const result = (callId) => ({ role: 'tool', callId, name: 't', content: '' })
  it.each([
    [[], 'no messages'],
    [[user, calls('a')], 'a has no result'],
    [[user, calls('a'), user, result('a')], 'a has no result before'],
    [[user, calls('a', 'b'), result('b'), result('a')], 'answers b before a'],
    [[user, calls('a'), result('a'), result('a')], 'not an open call'],
    [[user, calls('a'), result('a'), calls('a'), result('a')], 'used twice'],
  ])('refuses an invalid history (%#)', async (messages, fault) => {
    await expect(ask(scriptedModel(['hi']), { messages })).rejects.toThrow(fault)
  })
})

describe('fakeClock', () => {
  it('fires timers in order, with those that they set after other work', async () => {
    const clock = fakeClock(0)
    const fired: number[] = []
    const note = () => void fired.push(clock.now())
    clock.after(30, note)
    clock.after(10, () => setImmediate(() => clock.after(5, note)))
    clock.after(20, note)()
    clock.after(101, note)
    await Promise.all([clock.advance(50), clock.advance(50)])
    expect([fired, clock.now()]).toEqual([[15, 30], 100])
    await expect(clock.advance(-1)).rejects.toThrow('-1')
  })
})
