import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Page } from 'playwright-core'
import { expect, it, onTestFinished } from 'vitest'
import { listen, notesService } from '../oauth/servers.js'
import { freshFolder } from '../support/databases.js'
import { testServer } from '../support/server.js'
import { describeInBrowser, expectAccessible, openConsole, visit } from './browser.js'
import { button, say } from './chat-scene.js'

const built = (path: string) => new URL(`../../dist/${path}`, import.meta.url)

describeInBrowser('a sign-in', () => {
  it('gives two users their own tokens, through a kill between the link and the callback', async () => {
    const free = await listen()
    const { url } = free
    await once(free.http.close(), 'close')
    const notes = await notesService(`${url}/api/oauth/callback`)
    const folder = freshFolder()
    const [config, store] = [join(folder, 'config.mjs'), join(folder, 'store.db')]
    writeFileSync(
      config,
      `import { mcpToolset } from '${built('mcp/index.js')}'
      import { scriptedModel } from '${built('testing/index.js')}'
      export default {
        publicUrl: '${url}',
        oauth: { encryptionKey: '${'k'.repeat(32)}' },
        toolsets: [mcpToolset({ url: '${notes.url}/mcp' }, { name: 'notes' })],
        model: scriptedModel(({ messages, tools }) => {
          const user = /(\\w+) with /.exec(JSON.stringify(messages.at(-1)))?.[1]
          const name = tools.some(({ name }) => name === 'whoami') ? 'whoami' : 'sign_in_notes'
          return user ? 'You are ' + user + '.' : { calls: [{ name, input: {} }] }
        }),
      }`,
    )
    let log = ''
    async function serve() {
      const args = ['serve', '--config', config, '--store', store, '--port', new URL(url).port]
      const child = spawn(process.execPath, [built('cli/main.js').pathname, ...args])
      onTestFinished(() => void child.kill('SIGKILL'))
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (log += chunk))
      await expect.poll(async () => (await fetch(`${url}/healthz`)).status, { timeout: 60_000 }).toBe(200)
      return child
    }
    const users = await testServer({ store, name: 'accounts' })
    const first = await serve()

    async function openLink(user: { id: string }) {
      const page = await openConsole({ store: users.store, url }, user, undefined, { otherOrigin: notes.authority })
      await say(page, 'Who am I?')
      const link = page.getByRole('link', { name: /^Sign in at 127/ })
      await link.waitFor()
      await expectAccessible(page)
      const [tab] = await Promise.all([page.context().waitForEvent('page'), link.click()])
      return { page, tab }
    }
    async function allow(tab: Page, name: string) {
      await tab.getByRole('textbox').fill(name)
      await button(tab, 'Allow').click()
      await tab.getByText('You are signed in.').waitFor()
    }
    const [ann, bob] = [await openLink(users.ann), await openLink(users.bob)]
    first.kill('SIGKILL')
    await once(first, 'exit')
    await serve()

    await allow(bob.tab, 'robert')
    await bob.page.getByText('You are robert.').waitFor()
    await allow(ann.tab, 'anna')
    await ann.page.getByText('You are anna.').waitFor()

    await visit(ann.page, '/account')
    await button(ann.page, 'Revoke notes').click()
    await ann.page.getByRole('dialog').getByRole('button', { name: 'Revoke', exact: true }).click()
    await ann.page.getByText('You have not signed in to any service.').waitFor()
    await visit(bob.page, '/account')
    await button(bob.page, 'Revoke notes').waitFor()
    for (const token of notes.seen.tokens) expect(log).not.toContain(token)
  }, 150_000)
})
