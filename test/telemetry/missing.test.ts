import { expect, test, vi } from 'vitest'
import { scriptedModel } from '../../src/testing/index.js'
import { testAgent } from '../support/agents.js'

vi.mock('../../src/support/libraries.cjs', async (original) => ({
  ...(await original<object>()),
  openTelemetry(explain: (error: Error) => unknown) {
    throw explain(Object.assign(new Error('Cannot find module'), { code: 'MODULE_NOT_FOUND' }))
  },
}))

test('the API is needed only when telemetry is on', async () => {
  const model = scriptedModel(['hi'])
  expect((await testAgent({ model, telemetry: false }).generate('go')).text).toBe('hi')
  expect(() => testAgent({ model, telemetry: true })).toThrow(/Run: npm install @opentelemetry\/api$/)
})
