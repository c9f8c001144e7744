import { expect, it } from 'vitest'
import { artifactToolset, withFiles } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, callThenEcho, echo, journalOf, outcomes, pendingId, testAgent } from '../support/agents.js'
import { freshDatabase } from '../support/databases.js'

const owner = 'ann'
const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex')
const shelf = () => testAgent({ model: scriptedModel([]) }).artifacts({ owner })

it.each([
  ['a.CSV', 'x', 'text/csv'],
  ['main.ts', 'x', 'text/plain'],
  ['../报告.json', '{}', 'application/json'],
  ['photo.txt', PNG, 'image/png'],
  ['a.zip', Uint8Array.of(80, 75, 0), 'application/zip'],
  ['blob', Uint8Array.of(0, 1), 'application/octet-stream'],
  ['empty', new Uint8Array(), 'text/plain'],
])('guesses the type of %s', async (name, data, mediaType) => {
  expect(await shelf().save(name, data)).toMatchObject({ name, mediaType, version: 1 })
})

it('refuses bad names, data and sizes, and keeps nothing of them', async () => {
  const artifacts = shelf()
  for (const name of ['', ' ', 'a\nb', 'a\0', '\ud800', 'x'.repeat(1025), 5 as any]) {
    await expect(artifacts.save(name, 'x')).rejects.toThrow("An artifact's name")
  }
  await expect(artifacts.save('a', {} as any)).rejects.toThrow('Uint8Array')
  await expect(artifacts.save('a', 'x', { mediaType: 'csv' })).rejects.toThrow('mediaType')
  await expect(artifacts.save('a', new Uint8Array(2 ** 25 + 1))).rejects.toMatchObject({ code: 'too-large' })
  expect((await artifacts.list()).items).toEqual([])
})

it("tells the model of its owner's artifacts, and loads several at once", async () => {
  const model = callThenEcho(call('load_artifacts', { names: ['bom', 'utf16', 'gbk', 'chart', 'nope'] }))
  const agent = testAgent({ model, toolsets: [artifactToolset()] })
  const artifacts = agent.artifacts({ owner })
  await artifacts.save('bom', '\ufeffone')
  await artifacts.save('utf16', Buffer.from('\ufefftwo', 'utf16le'))
  await artifacts.save('gbk', Buffer.from('d6d0cec4', 'hex'), { mediaType: 'text/plain; charset=GBK' })
  await artifacts.save('chart', PNG)
  const { text } = await agent.generate('go', { owner })
  expect(text).toMatch(/\none\n.*\ntwo\n.*\n中文\n.*attached.*"nope" does not exist/s)
  expect(model.requests[0]!.instructions).toContain('"chart"')
  expect(model.requests[1]!.messages.at(-1)).toMatchObject({ files: [{ data: PNG.toString('base64') }] })
  expect(outcomes(await agent.generate('go', { owner: 'bob' }))).toEqual(['error'])
  expect(model.requests.at(-1)!.instructions).toBeUndefined()
})

it("previews a client's long result, which the model pages through whole", async () => {
  const whole = 'ab😀'.repeat(300).slice(0, -2)
  const pages: string[] = []
  let name: string | undefined
  const model = scriptedModel((request) => {
    if (request.messages.length === 1) return { calls: [call('read')] }
    const seen = echo(request)
    name ??= /artifact "(.+?)"/.exec(seen)?.[1]
    pages.push(seen.split('\n').at(-2)!)
    const offset = /offset (\d+)/.exec(seen)?.[1]
    return offset ? { calls: [call('load_artifacts', { names: [name], offset: Number(offset) })] } : 'done'
  })
  const store = await freshDatabase('sqlite')
  const start = () =>
    testAgent({ model, store, tools: { read: anyTool() }, toolsets: [artifactToolset({ maxResultChars: 303 })] })
  const agent = start()
  const paused = await agent.generate('go', { owner })
  const { threadId } = paused
  await agent.resolve(pendingId(paused), whole)
  expect((await agent.wait(threadId)).status).toBe('done')
  expect(pages.join('')).toBe(whole)
  expect(pages.filter((page) => /\p{Cs}/u.test(page) || page.length > 304)).toEqual([])
  expect(model.requests.at(-1)!.messages[2]).toBe(model.requests[1]!.messages[2])
  expect(JSON.stringify(await journalOf(agent, threadId))).toContain(whole)
  await agent.close()

  const restarted = start()
  await restarted.generate('more', { threadId, owner })
  expect(model.requests.at(-1)!.messages[2]).toEqual(model.requests[1]!.messages[2])
  expect((await restarted.artifacts({ owner }).list()).items).toMatchObject([{ name, version: 1 }])
})

it.each([[[]], [[{ data: PNG }]]])(
  "previews a long-running tool's outcome, but never what the user wrote (%#)",
  async (files) => {
    const [asked, whole] = ['q'.repeat(5000), 'x'.repeat(5000)]
    const model = scriptedModel([{ calls: [call('render')] }, 'started', 'done'])
    const render = anyTool({ longRunning: true, execute: () => withFiles(whole, files) })
    const agent = testAgent({ model, tools: { render }, toolsets: [artifactToolset({ maxResultChars: 1000 })] })
    await agent.wait((await agent.generate(asked, { owner })).threadId, { background: true })
    const { messages } = model.requests.at(-1)!
    const seen = JSON.stringify(messages.at(-1))
    expect([messages[0]!.content, seen.length < 1000, seen.includes('image/png')]).toEqual([
      asked,
      true,
      files.length > 0,
    ])
    const saved = await agent.artifacts({ owner }).load(/tool-results.\w+\.txt/.exec(seen)![0])
    expect(Buffer.from(saved!.data).toString()).toContain(whole)
  },
)
