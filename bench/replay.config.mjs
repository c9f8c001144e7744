import { heapMB, inputSchema, peakMB, rounded } from './support.mjs'

const SAMPLE_EVERY = 500
let [requests, mostHeap] = [0, 0]

if (process.env.REPORT_MEMORY) {
  process.on('exit', () =>
    console.error(JSON.stringify({ 'most live heap, MB': rounded(mostHeap), 'peak RSS, MB': rounded(peakMB()) })),
  )
}

export default {
  model: {
    id: 'bench:model',
    async respond({ messages }) {
      if (process.env.REPORT_MEMORY && ++requests % SAMPLE_EVERY === 0) mostHeap = Math.max(mostHeap, heapMB())
      return messages.at(-1).role === 'tool'
        ? { text: 'Done.', calls: [] }
        : { text: '', calls: [{ name: 'look', input: {} }] }
    },
  },
  tools: { look: { inputSchema, effect: 'read', execute: () => 'A line of a report. '.repeat(500) } },
}
