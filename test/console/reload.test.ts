import type { Page, Route } from 'playwright-core'
import { expect, it } from 'vitest'
import { loginLink } from '../../src/server/auth/credentials.js'
import { describeInBrowser, openConsole, openPage, visit } from './browser.js'
import { box, button, scene } from './chat-scene.js'

const picker = (page: Page) => page.getByRole('radiogroup', { name: 'Roles' })

/** A headless browser shows every tab. */
const setHidden = (page: Page, hidden: boolean) =>
  page.evaluate((value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true })
    document.dispatchEvent(new Event('visibilitychange'))
  }, hidden)

describeInBrowser('the role picker', () => {
  it('appears when the address changes while a reloaded page is still on its way', async () => {
    const world = await scene([])
    const page = await openConsole(world, world.ann, '/roles')
    await page.getByText('No roles yet').waitFor()
    const held: Route[] = []
    await page.route('**/RolesPage-*.js', (route) => void held.push(route))
    await page.reload({ waitUntil: 'commit' })
    await expect.poll(() => held.length, { timeout: 20_000 }).toBe(1)
    await visit(page, '/chat')
    await held[0]!.continue()
    await picker(page).waitFor()
  })

  it('appears after a reload that overtakes the login link', async () => {
    const { store, url, ann } = await scene([])
    const page = await openPage(url)
    await button(page, 'Log in').waitFor()
    await page.route('**/api/auth/link', () => {}, { times: 1 })
    await Promise.all([
      page.waitForRequest('**/api/auth/link'),
      page.goto(await loginLink(store.directory, ann.id, url)),
    ])
    await page.reload()
    await picker(page).waitFor()
    expect(page.url()).not.toContain('token')
  })

  it('appears at the next try when its script did not load', async () => {
    const world = await scene([])
    const page = await openConsole(world, world.ann)
    await page.route('**/ChatPage-*.js', (route) => route.abort())
    await page.reload()
    await button(page, 'Try again').waitFor()
    await page.unrouteAll()
    await button(page, 'Try again').click()
    await picker(page).waitFor()
  })

  it('appears beside six hidden chats, which catch up when they are shown', async () => {
    const world = await scene(['Hello.'])
    const first = await world.open()
    const chat = first.url()
    let page = first
    for (let tabs = 1; tabs <= 6; tabs++) {
      await box(page).waitFor()
      await setHidden(page, true)
      page = await first.context().newPage()
      await page.goto(tabs < 6 ? chat : world.url)
    }
    await picker(page).waitFor()

    await first.getByRole('heading', { name: 'Chat with default' }).waitFor()
    await world.ann.say(world.path, 'Good morning')
    await setHidden(first, false)
    await first.getByRole('heading', { name: 'Good morning' }).waitFor()
    await first.locator('.totals').waitFor()
    expect(await first.locator('.bubble, .reply').allInnerTexts()).toEqual(['Good morning', 'Hello.'])
  })
})
