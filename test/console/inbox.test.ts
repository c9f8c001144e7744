import { expect, it } from 'vitest'
import { describeInBrowser, expectAccessible, openConsole } from './browser.js'
import { button, call, card, scene } from './chat-scene.js'

describeInBrowser('the inbox', () => {
  it('lets the holder of a permission decide what its owner cannot', async () => {
    const world = await scene([call('refund', { amount: 9 }), 'Refunded.'])
    await world.ann.say(world.path)
    const chat = await world.open()
    await chat.getByText('Waits for someone who holds “finance”.').waitFor()
    expect(await button(chat, 'Approve').count()).toBe(0)

    const inbox = await openConsole(world, await world.user('fay', { permissions: ['finance'] }), '/inbox')
    await card(inbox, 'refund').getByText('Expires').waitFor()
    for (const page of [chat, inbox]) await card(page, 'refund').getByText('Refund €9 <b>now</b>').waitFor()
    await expectAccessible(inbox)
    await button(inbox, 'Approve').click()
    await inbox.getByText('Nothing waits for you').waitFor()
    await chat.getByText('Refunded.').waitFor()
    expect(world.paid).toEqual([{ amount: 9 }])
  })
})
