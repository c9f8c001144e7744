import { expect, it } from 'vitest'
import { hashPassword } from '../../src/server/auth/passwords.js'
import { anyTool } from '../support/agents.js'
import { describeInBrowser, expectAccessible, openConsole, openPage } from './browser.js'
import { button, call, scene } from './chat-scene.js'

const password = 'correct horse battery'

describeInBrowser('the page for one call', () => {
  it('brings the decider back after logging in, and decides only when told to', async () => {
    const world = await scene(['Which order?', call('refund', { amount: 9 }), 'Refunded.'])
    const fay = await world.user('fay', { permissions: ['finance'] })
    const passwordHash = await hashPassword(password)
    for (const { id } of [fay, world.bob]) await world.store.directory.users.update(id, { passwordHash })
    await world.ann.say(world.path, 'My kettle came broken')
    const { pending } = await world.ann.say(world.path, 'Order 42, <i>please</i>')

    const page = await openPage(`${world.url}/#/calls/${pending[0].id}`, { viewport: { width: 360, height: 740 } })
    async function logIn(name: string) {
      await page.locator('[autocomplete=username]').fill(name)
      await page.locator('[type=password]').fill(password)
      await page.keyboard.press('Enter')
    }
    await logIn('bob')
    await page.getByText('you are not allowed to decide it').waitFor()
    await button(page, 'Log out (bob)').click()
    await logIn('fay')
    await page.getByRole('heading', { name: 'Refund €9 <b>now</b>' }).waitFor()
    await page.getByText('In the chat “My kettle came broken”').waitFor()
    await button(page, 'Show the conversation').click()
    await page.getByText('Order 42, <i>please</i>').waitFor()
    await expectAccessible(page)
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360)
    expect(world.paid).toEqual([])

    await button(page, 'Approve').click()
    await page.getByText('This call has been approved.').waitFor()
    await expect.poll(() => world.paid).toEqual([{ amount: 9 }])
  })

  it('asks whether a call that ended in doubt happened', async () => {
    const tools = { send: anyTool({ timeoutMs: 20, execute: () => new Promise(() => {}) }) }
    const world = await scene([call('send'), 'I cannot tell.'], { tools })
    const { calls } = await world.ann.say(world.path)
    const page = await openConsole(world, world.ann, `/calls/${calls[0].id}`)
    await button(page, 'It happened').click()
    await page.getByText('It is on record that this call took effect.').waitFor()
  })
})
