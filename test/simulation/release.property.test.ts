import { expect, it } from 'vitest'
import { describeWithFirstRelease } from '../release/first-release.js'
import { FAULTS } from './faults.js'
import { brokenPromises } from './promises.js'
import { simulate } from './simulate.js'

/** Faults of 0.1.0 that the simulation must find. */
const TO_FIND = [
  'the repeat of a write that may have happened needs approval',
  'an approval holds for exactly the input that runs',
  'a call fails only by its own fault',
  'a result is unknown only if its process was lost',
  'an outage or an old worker never fails a run',
]

/** An event of an unknown type makes 0.1.0 throw where nothing catches it, which would end this process. */
const faults = Object.keys(FAULTS).filter((name) => name !== 'a newer release writes')

describeWithFirstRelease('the simulation', (release) => {
  it('can fail: it finds the faults of 0.1.0', { timeout: 300_000 }, async () => {
    const missed = new Set(TO_FIND)
    for (let seed = 1; seed <= 500 && missed.size > 0; seed++) {
      for (const { name } of brokenPromises(await simulate(seed, release, faults))) missed.delete(name)
    }
    expect([...missed]).toEqual([])
  })
})
