import fc from 'fast-check'
import { expect, it } from 'vitest'
import { EMPTY_MAP, getItem, type IdMap, itemsOf, withItem, withoutItem } from '../../src/core/id-map.js'

it('agrees with a Map at every size, and leaves each earlier version as it was', () => {
  const change = fc.tuple(fc.integer({ min: 0, max: 900 }), fc.integer({ min: 0, max: 3 }))
  fc.assert(
    fc.property(fc.array(change, { maxLength: 3000, size: 'max' }), (changes) => {
      const model = new Map<string, { id: string; value: number }>()
      let map: IdMap<{ id: string; value: number }> = EMPTY_MAP
      const versions = []
      for (const [index, [number, value]] of changes.entries()) {
        const id = `call_${number}`
        if (value === 0) model.delete(id)
        else model.set(id, { id, value })
        map = value === 0 ? withoutItem(map, id) : withItem(map, { id, value })
        if (index % 300 === 0) versions.push({ map, items: [...model.values()] })
      }
      for (const version of [...versions, { map, items: [...model.values()] }]) {
        expect([version.map.size, itemsOf(version.map)]).toEqual([version.items.length, version.items])
        expect(version.items.map(({ id }) => getItem(version.map, id))).toEqual(version.items)
      }
    }),
    { seed: 1, numRuns: 10 },
  )
})
