import fc from 'fast-check'
import type { ModelDelta } from '../../src/core/model.js'
import { ReplyBuilder } from '../../src/models/chat/reply.js'
import { ResponseReader } from '../../src/models/chat/response.js'
import { WireNames } from '../../src/models/names.js'

/** Places to cut at, for `split`. */
export const cuts = fc.array(fc.nat(), { maxLength: 60, size: 'max' })

export function split(length: number, places: number[]) {
  const ends = [...places.map((place) => place % (length || 1)), length].sort((a, b) => a - b)
  return ends.map((end, at) => [ends[at - 1] ?? 0, end] as const)
}

export function read(packets: Buffer[], onDelta: (delta: ModelDelta) => void = () => {}, status = 200) {
  const reader = new ResponseReader(new ReplyBuilder(new WireNames(['lend', 'lend_all'], /^\w+$/), onDelta))
  reader.start(status, {})
  for (const packet of packets) if (reader.push(packet)) break
  return reader.end()
}
