import type { Model } from '../../src/index.js'
import { scriptedModel } from '../../src/testing/index.js'
import { anyTool, call, testAgent } from '../support/agents.js'

export const REPLIES = [
  { calls: [call('find', { email: 'ann@example.com' })] },
  { calls: [call('clerk', { task: 'Refund order 7001' })] },
  { calls: [call('refund', { order: 7001 })] },
  'Refunded.',
  'It is refunded, Ann Lee.',
  'Goodbye.',
]

/** An agent with a sub-agent. `ran` lists the tools that have run. */
export function shop(model: Model, more: { instructions?: string; store?: string } = {}) {
  const ran: string[] = []
  const refund = anyTool({
    inputSchema: { type: 'object', properties: { order: { type: 'number' } }, required: ['order'] },
    execute: () => ran.push('refund') && 'ok',
  })
  const find = anyTool({
    effect: 'read',
    execute(_, { setState }) {
      ran.push('find')
      setState({ tier: 'gold' })
      return { customer: { name: 'Ann Lee', age: 41 }, order: 7001, name: 'lamp' }
    },
  })
  const clerk = testAgent({ name: 'clerk', model, instructions: 'Refund.', tools: { refund } }).asTool()
  const agent = testAgent({
    model,
    tools: { find, clerk },
    store: more.store,
    instructions: ({ state, metadata }) => `${more.instructions ?? 'Help.'} ${state.tier} ${metadata.apiKey}`,
  })
  return { agent, ran }
}

export async function recordedShop(store?: string) {
  const { agent } = shop(scriptedModel(REPLIES), { store })
  const caller = { threadId: 't', metadata: { apiKey: 'sk-0123456789' }, config: { find: { token: 'tok-0123456789' } } }
  for (const text of ['I am Ann@example.com. Refund me.', 'Thanks']) await agent.generate(text, caller)
  return agent
}
