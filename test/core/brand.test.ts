import { expect, test, vi } from 'vitest'
import { ToolyardError } from '../../src/core/errors.js'
import { Suspension, ToolResult } from '../../src/core/tool.js'
import { TimeLimit } from '../../src/runtime/limits/timed.js'

test('what another copy of the package made is recognised', async () => {
  vi.resetModules()
  const other = { ...(await import('../../src/core/errors.js')), ...(await import('../../src/core/tool.js')) }
  expect(other.ToolResult).not.toBe(ToolResult)
  const made = [new other.ToolResult({}), new other.Suspension({}), new other.ToolyardError('busy', '')]
  for (const [index, kind] of [ToolResult, Suspension, ToolyardError].entries())
    expect([...made, null, { parts: {} }].filter((value) => value instanceof kind)).toEqual([made[index]])
})

test('a subclass is still told apart', () => {
  expect(new ToolyardError('timeout', '') instanceof TimeLimit).toBe(false)
  expect([TimeLimit, ToolyardError].map((kind) => new TimeLimit('It', 1) instanceof kind)).toEqual([true, true])
})
