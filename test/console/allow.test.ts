import { expect, it } from 'vitest'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool } from '../support/agents.js'
import { testServer } from '../support/server.js'
import { describeInBrowser, openConsole, visit } from './browser.js'

describeInBrowser('the console of a closed server', () => {
  it('offers only what is on, and still chats', async () => {
    const model = scriptedModel(({ tools }) => `I have ${tools.map(({ name }) => name).join(' and ')}.`)
    const tools = { look: anyTool({ execute: () => 'seen' }), refund: anyTool({ execute: () => 'refunded' }) }
    const allow = { directRuns: { only: ['look'] }, userRoles: false, agentChoice: false, clientTools: false }
    const server = await testServer({ model: () => model, tools, agents: { hidden: {} }, allow }, { listen: true })
    const page = await openConsole(server, server.ann)
    await page.getByText('default').first().waitFor()
    expect(await page.getByRole('radio').count()).toBe(1)
    await page.locator('textarea').fill('Hi')
    await page.keyboard.press('Enter')
    await page.getByText('I have look and refund.').first().waitFor()

    await visit(page, '/roles')
    await page.getByText('An admin can make one.').waitFor()
    expect(await page.getByRole('button', { name: 'New role' }).count()).toBe(0)

    const trial = page.getByRole('region', { name: 'Try it' })
    await visit(page, '/tools/look')
    await trial.waitFor()
    await visit(page, '/tools/refund')
    await page.getByRole('heading', { name: 'refund' }).waitFor()
    await page.locator('.badge').first().waitFor()
    expect(await trial.count()).toBe(0)
  })
})
