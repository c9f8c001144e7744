import { expect, it } from 'vitest'
import { openapiToolset } from '../../src/openapi/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { api, documentOf } from '../openapi/api.js'
import { testServer } from '../support/server.js'
import { describeInBrowser, expectAccessible, openConsole } from './browser.js'

describeInBrowser("a toolset's tools in the console", () => {
  it('can be held for approval, and switched off', async () => {
    const { seen, baseURL } = await api()
    const toolsets = [openapiToolset(documentOf({ '/pets': { post: {} } }), { name: 'petshop', baseURL })]
    const server = await testServer({ model: scriptedModel([]), toolsets }, { listen: true })
    const page = await openConsole(server, server.admin, '/tools')
    await page.getByText('petshop').waitFor()
    await page.getByRole('link', { name: 'post_pets' }).click()
    await page.getByLabel('Require approval for every call').click()
    await page.getByRole('checkbox', { name: 'Require approval for every call', checked: true }).waitFor()
    await expectAccessible(page)
    await page.getByRole('button', { name: 'Run', exact: true }).click()
    await page.getByText('The call is waiting for approval.').waitFor()
    expect(seen).toEqual([])

    await page.getByRole('switch').click()
    await page.getByRole('switch', { checked: false }).waitFor()
    expect((await server.ann.json(200, 'GET', '/api/tools')).items).toEqual([])
  })
})
