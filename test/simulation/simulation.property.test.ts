import { expect, it } from 'vitest'
import { seeded } from '../support/properties.js'
import { FAULTS } from './faults.js'
import { FEATURES } from './features.js'
import { gatesOf, type History } from './history.js'
import { brokenPromises } from './promises.js'
import { simulate } from './simulate.js'

const { seed, numRuns } = seeded(100)

const TO_REACH = [
  ...Object.keys(FEATURES),
  ...Object.keys(FAULTS),
  ...['ok', 'error', 'denied', 'cancelled', 'timeout', 'unknown'].map((outcome) => `outcome ${outcome}`),
  ...['done', 'failed', 'cancelled'].map((status) => `run ${status}`),
  ...['accepted', 'duplicate', 'conflict', 'expired'].map((receipt) => `receipt ${receipt}`),
  'a repeat is gated',
  'an approval is asked for again',
]

function reachedIn(history: History) {
  return [
    ...[...history.features].filter((name) => FEATURES[name]!.isReached(history)),
    ...history.faults.map(({ name }) => name),
    ...history.ofType('call.settled').map(({ outcome }) => `outcome ${outcome}`),
    ...history.ofType('run.ended').map(({ status }) => `run ${status}`),
    ...history.answers.map(({ receipt }) => `receipt ${receipt}`),
    ...history.events.flatMap(({ gate }) => (gate?.reason?.includes('repeats') ? 'a repeat is gated' : [])),
    ...[...history.calls.values()].flatMap((call) =>
      gatesOf(call).length > 1 ? 'an approval is asked for again' : [],
    ),
  ]
}

it('keeps every promise, whatever is combined and whatever breaks', { timeout: numRuns * 5000 }, async () => {
  const reached = new Set<string>()
  for (let offset = 0; offset < numRuns; offset++) {
    const history = await simulate(seed + offset)
    const [broken] = brokenPromises(history)
    if (broken) expect.fail(broken.report)
    for (const name of reachedIn(history)) reached.add(name)
  }
  expect(TO_REACH.filter((name) => !reached.has(name))).toEqual([])
})

it('replays a seed exactly', async () => {
  const storyOf = async (offset: number) => (await simulate(seed + offset)).story()
  const stories: string[] = []
  for (let offset = 0; offset < 8; offset++) stories.push(await storyOf(offset))
  expect(new Set(stories).size).toBe(stories.length)
  while (stories.length > 0) expect(await storyOf(stories.length - 1)).toBe(stories.pop())
})
