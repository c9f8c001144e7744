// Installs the package into a copy of examples/next, builds that, and uses the shop in Chromium. It needs Node 22.13.
//   node test/install/next.mjs TARBALL
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { after, before, it } from 'node:test'
import { chromium } from 'playwright-core'
import { projectIn } from './project.mjs'

const tarball = process.argv[2]
if (!tarball) throw new Error('Name the tarball to install, by its full path.')
process.env.NEXT_TELEMETRY_DISABLED = '1'
delete process.env.MODEL

const app = projectIn(realpathSync(mkdtempSync(join(tmpdir(), 'toolyard-next-'))))
const next = app.path('node_modules/.bin/next')
const pageErrors = []
let server
let browser
let url

before(async () => {
  const filter = (path) => !/(node_modules|\.next|\.env|package-lock\.json|\.db(-\w+)?)$/.test(path)
  cpSync(new URL('../../examples/next', import.meta.url), app.path('.'), { recursive: true, filter })
  await app.install(`toolyard@file:${tarball}`)
  const { stdout, stderr } = await app.run(next, 'build')
  assert.doesNotMatch(stdout + stderr, /Turbopack build encountered|Module not found/)
  server = spawn(next, ['start', '--hostname', '127.0.0.1', '--port', '0'], {
    cwd: app.path('.'),
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  url = await new Promise((resolve, reject) => {
    server.stdout.on('data', (text) => /http:\/\/127\S+/.exec(text)?.forEach(resolve))
    server.on('close', () => reject(new Error('The server stopped.')))
  })
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM || (await app.run('which', 'chromium')).stdout,
    args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  })
})

after(async () => {
  await browser?.close()
  if (server?.kill('SIGKILL')) await once(server, 'close')
  rmSync(app.path('.'), { recursive: true, force: true })
})

it("makes a refund when the shop's own supervisor approves it, and not for another's", async () => {
  const ann = await signIn('Ann')
  await say(ann, 'Refund order 1001')
  await ann.getByText('Waiting for a supervisor').waitFor()

  // Tess signs in beside a tab that still shows Sam's inbox, and presses his button.
  const inbox = await signIn('Sam')
  const tess = await signIn('Tess', inbox.context())
  await tess.getByText('Nothing is waiting').waitFor()
  await inbox.getByRole('button', { name: 'Approve' }).click()
  await inbox.getByText('not waiting for your decision').waitFor()
  assert.equal(statusOf(1001), 'delivered')

  const sam = await signIn('Sam')
  await sam.getByRole('button', { name: 'Approve' }).click()
  await sam.getByText('Nothing is waiting').waitFor()
  const chat = ['Refund order 1001', 'Refund approved', 'Order 1001 (Cast-iron teapot, $48) was refunded.']
  await assertChat(ann, chat)
  assert.equal(statusOf(1001), 'refunded')
  await ann.reload()
  await assertChat(ann, chat)
})

it('keeps an edit across a reload, and no card number', async () => {
  const bob = await signIn('Bob')
  await say(bob, 'Hello')
  await assertChat(bob, ['Hello', 'I am the support desk of Spoke House. Ask for your orders, or for a refund.'])
  await bob.getByRole('button', { name: 'Edit' }).click()
  await say(bob, 'My orders')
  const edited = ['My orders', 'Order 2001 (Leather saddle, $95) was delivered.']
  await assertChat(bob, edited)

  const warning = 'Your card number was hidden from me. We never need it here.'
  await say(bob, 'Use 4111 1111 1111 1111')
  await bob.getByText(warning).waitFor()
  await bob.reload()
  await assertChat(bob, [...edited, 'Use [card number]', warning])
  const files = readdirSync(app.path('.')).filter((name) => name.startsWith('chats.db'))
  const stored = files.map((name) => readFileSync(app.path(name), 'latin1')).join('')
  assert.deepEqual([stored.includes('[card number]'), stored.includes('4111 1111')], [true, false])
})

it('refuses a chat without a login', async () => {
  assert.equal((await fetch(`${url}/api/chat/support/messages`)).status, 401)
})

async function signIn(name, profile) {
  const page = await (profile ?? (await browser.newContext())).newPage()
  page.on('pageerror', (error) => pageErrors.push(error))
  await page.goto(`${url}/login`)
  const isCustomer = (await page.getByRole('button', { name }).innerText()).includes('customer')
  // The chat asks for changes once its script runs.
  const ready = isCustomer ? page.waitForRequest('**/changes') : page.waitForURL('**/supervisor')
  await page.getByRole('button', { name }).click()
  await ready
  return page
}

async function say(page, text) {
  await page.getByLabel('Message').fill(text)
  await page.getByRole('button', { name: /Send|Save/ }).click()
}

async function assertChat(page, lines) {
  await page.getByText(lines.at(-1)).waitFor()
  assert.deepEqual(await page.locator('article p').allInnerTexts(), lines)
  assert.deepEqual(pageErrors, [])
}

function statusOf(order) {
  const db = new DatabaseSync(app.path('shop.db'), { readOnly: true, timeout: 5000 })
  const { status } = db.prepare('SELECT status FROM orders WHERE id = ?').get(order)
  db.close()
  return status
}
