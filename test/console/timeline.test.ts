import { readFile } from 'node:fs/promises'
import { expect, it } from 'vitest'
import { type Model, ToolyardError } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool } from '../support/agents.js'
import { describeInBrowser, expectAccessible, openConsole, visit } from './browser.js'
import { box, button, call, say, scene } from './chat-scene.js'

const READER = { permissions: ['threads:read'] }
const usage = { inputTokens: 1000, outputTokens: 100 }

describeInBrowser('the timeline', { timeout: 90_000 }, () => {
  it("lets a reader find another's failure, see its requests, replay it and export it", async () => {
    const refused = new ToolyardError('bad-reply', 'The provider sent half a reply')
    const script = scriptedModel([{ text: 'Hello.', usage }, { ...call('ship', { order: 42 }), usage }, refused])
    const world = await scene([], {
      model: { ...script, maxRetries: 0, price: { input: 3, output: 15 } },
      instructions: 'You run a shop.',
      tools: { ship: anyTool({ execute: () => Promise.reject(new Error('The warehouse is closed')) }) },
      models: { other: { model: scriptedModel([call('ship', { order: 43 })]) } },
    })
    for (const text of ['Hi', 'Ship order 42']) await world.ann.say(world.path, text)
    const page = await openConsole(world, await world.user('reader', READER), '/threads')
    await page.getByLabel('Status').selectOption('done')
    await page.getByText('No threads match').waitFor()
    await page.getByLabel('Status').selectOption('failed')
    await page.getByLabel('Failed tool').fill('ship')
    await page.keyboard.press('Enter')
    await page.waitForURL(/failedTool=ship/)
    await page.getByRole('link', { name: /Hi ann/ }).waitFor()
    await expectAccessible(page)
    await page.getByRole('link', { name: /Hi ann/ }).click()

    await page.getByRole('heading', { name: 'Ship order 42' }).waitFor()
    await page.getByText('The warehouse is closed').waitFor()
    expect(await page.locator('.notice').innerText()).toContain('half a reply')
    expect(await page.locator('button.line').first().innerText()).toContain('$0.0045')
    await page.locator('button.line').first().click()
    expect(await page.getByRole('region', { name: 'Request', exact: true }).innerText()).toContain('You run a shop.')
    expect(await page.getByRole('region', { name: 'Reply', exact: true }).innerText()).toContain('"order": 42')
    expect(await button(page, 'Fork from here').count()).toBe(0)

    await button(page, 'Replay with another model').click()
    await button(page, 'Replay').click()
    await page.getByText('Different calls').waitFor()
    expect(await page.locator('.step').innerText()).toMatch(/Recorded.*42.*Replayed.*43/s)
    await expectAccessible(page)

    await button(page, 'Export').click()
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').click()])
    expect(JSON.parse(await readFile(await download.path(), 'utf8')).steps).toHaveLength(2)

    await button(page, 'Earlier run').click()
    await page.getByRole('heading', { name: 'Hi', exact: true }).waitFor()
    await page.locator('.back a').click()
    expect(await page.getByLabel('Failed tool').inputValue()).toBe('ship')
  })

  it('shows its owner a request in flight and the text before a stop, and no instructions', async () => {
    const model: Model = {
      id: 'slow',
      respond(_, { onDelta }) {
        onDelta({ type: 'text', text: 'Once upon' })
        return new Promise(() => {})
      },
    }
    const world = await scene([], { model, instructions: 'The secret recipe' })
    const { runId } = await world.ann.json(202, 'POST', `${world.path}/messages`, { content: 'Tell a story' })
    const page = await openConsole(world, world.ann, `/chat/${world.path.split('/').at(-1)}/runs/${runId}`)
    await page.getByText('In flight').click()
    await world.ann.json(200, 'POST', `${world.path}/cancel`)
    await page.getByText('Written before the stop').waitFor()
    const shown = await page.locator('.frame').innerText()
    expect(shown).toContain('Once upon')
    expect(shown).not.toMatch(/In flight|recipe|Export|Threads/)
    await page.getByRole('link', { name: 'Back to the chat' }).click()
    await page.locator('.end').getByText('Once upon').waitFor()
    await visit(page, '/threads')
    await page.getByText('needs the permission threads:read').waitFor()
  })

  it('forks before a run, and before a step', async () => {
    const world = await scene(['One.', call('weather', { city: 'Oslo' }), 'Clear.', 'Forked.', 'Forked again.'])
    await world.ann.say(world.path, 'First')
    const { runId } = await world.ann.say(world.path, 'Second')
    const code = world.path.split('/').at(-1)
    const timeline = `/chat/${code}/runs/${runId}`
    const page = await openConsole(world, world.ann, timeline)
    async function goOn(answer: string) {
      await box(page).waitFor()
      expect(page.url()).not.toContain(code)
      await say(page, 'Instead')
      await page.getByText(answer).waitFor()
      return world.model.requests.at(-1)!.messages
    }
    await button(page, 'Fork from here').click()
    expect((await goOn('Forked.')).map(({ content }) => content)).toEqual([
      'First',
      'One.',
      expect.stringContaining('were not undone'),
      'Instead',
    ])

    await visit(page, timeline)
    await page.locator('button.line').last().click()
    await page.locator('.details').getByRole('button', { name: 'Fork from here' }).click()
    const sent = JSON.stringify(await goOn('Forked again.'))
    expect(sent).toContain('Oslo')
    expect(sent).not.toContain('Clear.')
  })
})
