import { expect, it } from 'vitest'
import { testServer } from '../support/server.js'

it('serves the routes that api/openapi.json records', async () => {
  const { nobody } = await testServer()
  const document = await nobody.json(200, 'GET', '/api/openapi.json')
  await expect(`${JSON.stringify(document, null, 2)}\n`).toMatchFileSnapshot('../../api/openapi.json')
})
