import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer as createHttpServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { getRequestListener } from '@hono/node-server'
import { pino } from 'pino'
import { expect, it, onTestFinished } from 'vitest'
import { createServer } from '../../src/server/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { testServer } from '../support/server.js'
import { describeInBrowser, openConsole } from './browser.js'
import { say } from './chat-scene.js'

describeInBrowser('a restart mid-answer', () => {
  it('is announced, and loses and doubles nothing', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'toolyard-'))
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
    const store = join(folder, 'chat.db')
    const respond = (_, { onDelta, abortSignal }) =>
      new Promise<never>((_, reject) => {
        onDelta({ type: 'text', text: 'One two ' })
        abortSignal.addEventListener('abort', () => reject(abortSignal.reason))
      })
    const first = await testServer({ store, model: { id: 'slow:model', respond } })
    let { server } = first
    const http = createHttpServer(
      getRequestListener((request) => server.fetch(request), { overrideGlobalObjects: false }),
    )
    onTestFinished(async () => {
      http.close().closeAllConnections()
      await server.close({ drainMs: 0 })
    })
    await once(http.listen(0, '127.0.0.1'), 'listening')
    const { port } = http.address() as AddressInfo
    const page = await openConsole({ ...first, url: `http://127.0.0.1:${port}` }, first.ann)
    await say(page, 'Count')
    // The page may start to follow after the first words, so it is the stop button that shows the answer under way.
    await page.getByRole('button', { name: 'Stop' }).waitFor()

    http.close().closeAllConnections()
    await server.close({ drainMs: 0 })
    await page.getByText('Reconnecting').waitFor()
    server = createServer({ store, model: scriptedModel(['One two three.']), logger: pino({ level: 'silent' }) })
    http.listen(port, '127.0.0.1')

    await page.locator('.totals').waitFor()
    expect(await page.locator('.bubble, .reply').allInnerTexts()).toEqual(['Count', 'One two three.'])
    expect(await page.getByText('Reconnecting').count()).toBe(0)
  })
})
