import { expect, it } from 'vitest'
import { describeWithFirstRelease } from '../release/first-release.js'
import { seeded } from '../support/properties.js'
import { FAULTS } from './faults.js'
import { brokenPromises } from './promises.js'
import { SOURCE, simulate } from './simulate.js'

/** Faults of 0.1.0 that the simulation must find. */
const TO_FIND = [
  'the repeat of a write that may have happened needs approval',
  'an approval holds for exactly the input that runs',
  'a call fails only by its own fault',
  'a result is unknown only if its process was lost',
  'an outage or an old worker never fails a run',
]

/** All the promises that 0.1.0 is known to break. */
const BROKEN_BY_RELEASE = [
  ...TO_FIND,
  "the store's address is never journalled",
  'a job that is given up is cancelled, and no other',
  'a wrong clock delays no message',
  'maxSteps holds, whoever speaks',
  'maxTotalTokens holds, whoever speaks, for a run and those that its long-running calls start',
  'the output schema holds, whoever speaks',
  "a role's limits hold, whoever speaks",
  'no thread dies',
  'every error is one of ours, with a code',
]

/** An event of an unknown type makes 0.1.0 throw where nothing catches it, which would end this process. */
const faults = Object.keys(FAULTS).filter((name) => name !== 'a newer release writes')

describeWithFirstRelease('the simulation', (release) => {
  it('can fail: it finds the faults of 0.1.0', { timeout: 300_000 }, async () => {
    const missed = new Set(TO_FIND)
    for (let seed = 1; seed <= 500 && missed.size > 0; seed++) {
      for (const { name } of brokenPromises(await simulate(seed, [release], faults))) missed.delete(name)
    }
    expect([...missed]).toEqual([])
  })

  const { seed, numRuns } = seeded(30)
  it('finds no other fault when 0.1.0 and this version share the work', { timeout: numRuns * 5000 }, async () => {
    for (let offset = 0; offset < numRuns; offset++) {
      const history = await simulate(seed + offset, [release, SOURCE], faults)
      const broken = brokenPromises(history).find(({ name }) => !BROKEN_BY_RELEASE.includes(name))
      if (broken) expect.fail(broken.report)
    }
  })
})
