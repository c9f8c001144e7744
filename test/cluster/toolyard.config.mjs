// Each run reads, pays twice and answers. With CHARGES it also makes a verified write.
// A thread that begins with "refund-…" asks for approval in the background instead.
// A payment leaves a line in the ledger, which no store can take back.
import { appendFileSync, existsSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { scriptedModel } from '../../dist/testing/index.js'

const { CHARGES, LEDGER, LEASE_MS, TOOL_MS = 0, WEBHOOK_URL, SHARED_LIMIT } = process.env
const inputSchema = { type: 'object' }

function book({ ref }) {
  appendFileSync(LEDGER, `${ref}\n`)
  return sleep(Number(TOOL_MS), 'paid')
}

export default {
  leaseMs: LEASE_MS ? Number(LEASE_MS) : undefined,
  catalogue: false,
  webhooks: WEBHOOK_URL ? [{ url: WEBHOOK_URL, secret: `whsec_${'A'.repeat(32)}` }] : undefined,
  model: scriptedModel(({ messages }) => {
    const run = messages.find(({ role }) => role === 'user').content
    if (run.startsWith('refund-'))
      return messages.length === 1 ? { calls: [{ name: 'refund', input: { ref: run } }] } : 'noted'
    const pay = (part) => ({ name: 'pay', input: { ref: `${run}/${part}` } })
    const charges = CHARGES ? [{ name: 'charge' }] : []
    const results = messages.filter(({ role }) => role === 'tool').length
    if (results === 0) return { calls: [{ name: 'look' }, pay(1)] }
    return results === 2 ? { calls: [pay(2), ...charges] } : `finished ${run}`
  }),
  tools: {
    // The effect comes in the middle. Its key makes a paused worker's late request harmless, as a payment API's does.
    charge: {
      inputSchema,
      async execute(_, { idempotencyKey }) {
        await sleep(TOOL_MS / 2)
        writeFileSync(`${LEDGER}.${idempotencyKey}`, '')
        return sleep(TOOL_MS / 2, 'charged')
      },
      verify: (_, { idempotencyKey }) =>
        existsSync(`${LEDGER}.${idempotencyKey}`) ? { happened: true, output: 'charged' } : { happened: false },
    },
    look: {
      inputSchema,
      effect: 'read',
      ...(SHARED_LIMIT && { concurrency: Number(SHARED_LIMIT), sharedLimits: true }),
      execute(_, { toolCallId }) {
        if (SHARED_LIMIT) appendFileSync(`${LEDGER}.looks`, `${JSON.stringify({ toolCallId, at: Date.now() })}\n`)
        return sleep(Number(TOOL_MS), 'seen')
      },
    },
    pay: { inputSchema, effect: 'write', execute: book },
    refund: { inputSchema, needsApproval: true, backgroundApproval: true, execute: book },
  },
}
