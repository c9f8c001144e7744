import { expect, it } from 'vitest'
import { percentOf } from '../../console/src/calls/progress.js'

it.each([
  [0.5, 50],
  [25, 25],
  [{ percent: 40 }, 40],
  [{ done: 1, total: 4 }, 25],
  [{ progress: 3, total: 4 }, 75],
  [250, undefined],
  ['Printing', undefined],
  [null, undefined],
])('reads the progress %j as %s percent', (progress, percent) => {
  expect(percentOf(progress)).toBe(percent)
})
