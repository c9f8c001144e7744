import type { CallRow } from '../../src/core/store/journal.js'

export const DAY = 86_400_000
export const START = Date.UTC(2025, 0, 1)

const OWNERS = ['ann', 'bob', undefined]
const ran = (n: number) => ({ side: 'server', outcome: 'ok', elapsedMs: (n * 7919) % 3000 }) as const
const KINDS: ((n: number) => Partial<CallRow>)[] = [
  ran,
  (n) => ({ ...ran(n), name: '__proto__' }),
  (n) => ({ ...ran(n), name: '查询', side: 'client', outcome: 'timeout' }),
  () => ({ name: 'pay', side: 'server', outcome: 'denied' }),
  () => ({ name: 'strict', outcome: 'error', knownTool: true }),
  (n) => ({ name: `invented_${n}`, outcome: 'error', knownTool: false }),
  () => ({ name: 'pay', side: 'server', state: 'gated' }),
]

/** Calls of every kind, in a thread for each owner, spread evenly over `lengthMs` from `START`. */
export function madeUpCalls(count: number, lengthMs: number): CallRow[] {
  return Array.from({ length: count }, (_, n) => {
    const owner = OWNERS[n % OWNERS.length]
    return {
      id: `call_${String(n).padStart(8, '0')}`,
      threadId: `of-${owner ?? 'nobody'}`,
      agent: 'a',
      owner,
      name: 'look',
      state: 'settled',
      proposedAt: START + (n * lengthMs) / count,
      ...KINDS[n % KINDS.length]!(n),
    }
  })
}
