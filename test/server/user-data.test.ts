import { parse } from 'content-disposition'
import { expect, it } from 'vitest'
import { testServer } from '../support/server.js'

const pathOf = (name: string) => `/api/artifacts/${encodeURIComponent(name)}`
const typed = (type: string) => ({ 'content-type': type })

it.each(['播客/第 1 集.html', 'a/../"b";c.html', '100%25 é+?#.html'])(
  'keeps %s, and sends it as an attachment',
  async (name) => {
    const { ann, bob } = await testServer({}, { listen: true })
    for (const text of ['<p>1', '<p>2']) await ann.json(200, 'PUT', pathOf(name), text, typed('text/html'))
    expect((await ann.json(200, 'GET', '/api/artifacts')).items).toMatchObject([{ name, version: 2, size: 4 }])
    const response = await ann.request('GET', `${pathOf(name)}?version=1`)
    expect(await response.text()).toBe('<p>1')
    expect(parse(response.headers.get('content-disposition')!)).toMatchObject({
      type: 'attachment',
      parameters: { filename: name.split('/').pop() },
    })
    expect(response.headers.get('content-security-policy')).toContain('sandbox')
    expect(response.headers.get('x-content-type-options')).toBe('nosniff')
    await bob.json(404, 'GET', pathOf(name))
    await ann.json(204, 'DELETE', pathOf(name))
    await ann.json(404, 'GET', pathOf(name))
  },
)

it.each([
  [{ range: 'bytes=2-4' }, 206, '234', 'bytes 2-4/10'],
  [{ range: 'bytes=8-99' }, 206, '89', 'bytes 8-9/10'],
  [{ range: 'bytes=-3' }, 206, '789', 'bytes 7-9/10'],
  [{ range: 'bytes=-99' }, 206, '0123456789', 'bytes 0-9/10'],
  [{ range: 'bytes=10-' }, 416, 'invalid-range', 'bytes */10'],
  [{ range: 'bytes=0-1,5-6' }, 200, '0123456789', null],
  [{ range: 'lines=1-2' }, 200, '0123456789', null],
  [{ range: 'bytes=2-4', 'if-range': '"older"' }, 200, '0123456789', null],
])('answers %o with %i', async (headers, status, text, range) => {
  const { ann } = await testServer()
  await ann.json(200, 'PUT', pathOf('a.mp3'), '0123456789', typed('audio/mpeg'))
  const response = await ann.request('GET', pathOf('a.mp3'), undefined, headers)
  expect([response.status, response.headers.get('content-range')]).toEqual([status, range])
  const body = await response.text()
  expect(status === 416 ? JSON.parse(body).code : body).toBe(text)
})

it('guesses a missing type, and refuses an upload that it cannot keep', async () => {
  const { ann, store } = await testServer({ limits: { uploadBytes: 8 } })
  const saved = await ann.json(200, 'PUT', pathOf('a.csv'), 'a,b', typed('application/x-www-form-urlencoded'))
  expect(saved.mediaType).toBe('text/csv')
  await ann.json(413, 'PUT', pathOf('big'), '123456789')
  await ann.json(415, 'PUT', pathOf('form'), '--x', typed('multipart/form-data; boundary=x'))
  await ann.json(422, 'PUT', pathOf('a\nb'), 'x')
  await store.artifacts.save(
    { owner: ann.id },
    { name: '/', mediaType: 'text/plain; title=名', data: new Uint8Array() },
  )
  expect((await ann.request('GET', pathOf('/'))).headers.get('content-type')).toBe('text/plain')
})

it('remembers, finds and forgets for one user', async () => {
  const { ann, bob } = await testServer()
  const found = async (who: typeof ann) => (await who.json(200, 'GET', '/api/memory?query=tea')).items
  const entry = await ann.json(201, 'POST', '/api/memory', { text: 'Likes green tea', metadata: { from: 'chat' } })
  await ann.json(422, 'POST', '/api/memory', { text: ' ' })
  await bob.json(204, 'DELETE', `/api/memory/${entry.id}`)
  expect([await found(ann), await found(bob)]).toMatchObject([[entry], []])
  await ann.json(204, 'DELETE', `/api/memory/${entry.id}`)
  expect(await found(ann)).toEqual([])
})
