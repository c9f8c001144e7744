import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { endOfTick } from '../../src/runtime/limits/ticks.js'

it('resumes a crowd in order, a group in each turn of the event loop', async () => {
  const resumed = []
  for (let thread = 0; thread < 150; thread++) void endOfTick().then(() => resumed.push(thread))
  const counts = []
  while (resumed.length < 150) counts.push(await nextTurn().then(() => resumed.length))
  expect(counts).toEqual([64, 128, 150])
  expect(resumed).toEqual([...resumed.keys()])
})
