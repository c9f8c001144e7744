import { expect, it } from 'vitest'
import { describeInBrowser, expectAccessible } from './browser.js'
import { button, say, scene } from './chat-scene.js'

describeInBrowser('the branches of a chat', () => {
  it('are made by an edit or a regeneration, and switched between in every tab', async () => {
    const world = await scene(['In Oslo.', 'Cold.', 'Freezing.', 'In Rome.'])
    const page = await world.open()
    const other = await page.context().newPage()
    await other.goto(page.url())
    const shows = (tab: typeof page, texts: string[]) =>
      expect
        .poll(() => tab.locator('.bubble, .said, .actions small').allInnerTexts(), { timeout: 20_000 })
        .toEqual(texts)
    await say(page, 'Where?')
    await button(page, 'Regenerate').waitFor()
    await say(page, 'Weather?')
    await button(page, 'Regenerate').nth(1).click()
    const regenerated = ['Where?', 'In Oslo.', 'Weather?', '2 / 2', 'Freezing.']
    await shows(page, regenerated)

    const editor = page.getByRole('textbox', { name: 'Your edited text' })
    await button(page, 'Edit message').first().click()
    await editor.press('Escape')
    await page.keyboard.press('Enter')
    await editor.fill('Where else?')
    await expectAccessible(page)
    await editor.press('Enter')
    await shows(page, ['Where else?', '2 / 2', 'In Rome.'])
    await shows(other, ['Where else?', '2 / 2', 'In Rome.'])
    expect(world.model.requests.at(-1)!.messages).toEqual([{ role: 'user', content: 'Where else?' }])

    await button(other, 'Previous version').click()
    await shows(page, regenerated.toSpliced(1, 0, '1 / 2'))
    await button(page, 'Previous version').last().click()
    const original = ['Where?', '1 / 2', 'In Oslo.', 'Weather?', '1 / 2', 'Cold.']
    await shows(other, original)
    await page.reload()
    await shows(page, original)
    await expectAccessible(page)
  })
})
