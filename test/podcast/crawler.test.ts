import { gzipSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { isPublic } from '../../examples/podcast/web/guard.js'
import { readPage } from '../../examples/podcast/web/read-page.js'
import { ARTICLE, listen } from './servers.js'

const LOOPBACK = [{ address: '127.0.0.1', family: 4 }]
const CONFIG = { allowHosts: ['news.test'], maxBytes: 100_000, maxCharacters: 5000, downloadMs: 30_000 }
const read = (url, config = {}, resolve = async (_host) => LOOPBACK) =>
  readPage({ url }, { config: { ...CONFIG, ...config }, resolve })

async function site(body, headers = {}, status = 200) {
  const { port } = await listen((_, response) => {
    response.writeHead(status, { 'content-type': 'text/html', ...headers }).end(body)
  })
  return `http://news.test:${port}/`
}

describe('reading', () => {
  test('keeps the article and drops what is around it', async () => {
    const { title, text } = await read(await site(ARTICLE))
    expect(title).toBe('How lighthouses work')
    expect(text).toMatch(/^A lighthouse gathers .* beam\.\nEach one/)
    expect(text).not.toMatch(/mug|Cookie|track/)
  })

  const gbk = Buffer.from('b5c6cbfed5d5c1c1b4f3baa3a1a3', 'hex')
  test.each([
    ['GBK by its header', gbk, '', 'text/html; charset=GBK'],
    ['GB2312 by its meta tag', gbk, '<meta charset="gb2312">', 'text/html'],
    ['UTF-8 with no label', Buffer.from('灯塔照亮大海。'), '', 'text/html'],
  ])('decodes %s', async (_, bytes, head, type) => {
    const page = Buffer.concat([Buffer.from(`${head}<p>`), bytes, Buffer.from('</p>')])
    expect((await read(await site(page, { 'content-type': type }))).text).toBe('灯塔照亮大海。')
  })

  test('says that it cut a long text', async () => {
    expect(await read(await site(ARTICLE), { maxCharacters: 12 })).toMatchObject({
      text: 'A lighthouse',
      truncated: true,
    })
  })

  test.each([
    ['larger than 100000 bytes', gzipSync('x'.repeat(100_001)), { 'content-encoding': 'gzip' }, 200],
    ['application/pdf, not a page', '%PDF', { 'content-type': 'application/pdf' }, 200],
    ['no readable text', '', {}, 200],
    ['answered 404', 'Gone', {}, 404],
    ['redirect count', '', { location: '/' }, 302],
  ])('fails with "%s"', async (message, body, headers, status) => {
    await expect(read(await site(body, headers, status))).rejects.toThrow(message)
  })

  test('gives up on a page that never ends', async () => {
    const { port } = await listen((_, response) => response.write('<p>'))
    await expect(read(`http://news.test:${port}`, { downloadMs: 100 })).rejects.toThrow('longer than 100 ms')
  })
})

describe('the guard', () => {
  test.each(['127.0.0.1', '2130706433', 'intranet.test'])(
    'never connects to %s, directly or by a redirect',
    async (host) => {
      const { server, port } = await listen((_, response) => response.end(ARTICLE))
      let connections = 0
      server.on('connection', () => connections++)
      const location = `http://${host}:${port}/`
      await expect(read(location)).rejects.toThrow('is a private address')
      await expect(read(await site('', { location }, 302))).rejects.toThrow('is a private address')
      expect(connections).toBe(0)
    },
  )

  test('follows a redirect to a host that is allowed', async () => {
    const location = await site(ARTICLE)
    expect((await read(await site('', { location }, 301))).url).toBe(location)
  })

  test('dials the answer that it checked, and asks for no second one', async () => {
    const asked: string[] = []
    await read(await site(ARTICLE), {}, async (host) => (asked.push(host) === 1 ? LOOPBACK : []))
    expect(asked).toEqual(['news.test'])
  })

  test('tells private addresses from public ones', () => {
    const addresses = [
      '10.0.0.1',
      '172.16.0.1',
      '192.168.0.1',
      '0.0.0.0',
      '::1',
      'fe80::1',
      'fc00::1',
      '::ffff:127.0.0.1',
    ]
    expect(addresses.filter(isPublic)).toEqual([])
    expect(isPublic('172.32.0.1')).toBe(true)
  })
})
