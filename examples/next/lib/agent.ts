import { createAgent, tool, toolError } from 'toolyard'
import { z } from 'zod'
import { demoModel } from './demo-model'
import { ordersOf, refundOrder, SHOPS, type Tenant, type User } from './shop'

declare module 'toolyard' {
  interface Register {
    metadata: { tenant: Tenant }
  }
}

/** All that the agent knows of a user. It comes from the login, so the page cannot change it. */
export const callerOf = ({ id, tenant }: User) => ({ owner: id, metadata: { tenant } })

export const supervisorsOf = (tenant: Tenant) => `supervisor:${tenant}`

const orders = tool({
  description: "Lists the customer's orders.",
  inputSchema: z.object({}),
  effect: 'read',
  execute: (_, { owner }) => ordersOf(owner),
})

const refund = tool({
  description: 'Refunds an order, once a supervisor agrees.',
  inputSchema: z.object({ order: z.int() }),
  needsApproval: true,
  approvers: ({ metadata }) => supervisorsOf(metadata.tenant),
  execute: ({ order }, { owner }) => refundOrder(order, owner) ?? toolError(`Order ${order} cannot be refunded.`),
})

export const agent = createAgent({
  model: process.env.MODEL ?? demoModel,
  instructions: ({ metadata }) => `You are the support desk of ${SHOPS[metadata.tenant]}. Be brief and kind.`,
  tools: { orders, refund },
  // A card number reaches neither the store nor the model.
  guards: { input: (text) => text.replace(/\b\d(?:[ -]?\d){12,18}\b/g, '[card number]') },
  store: 'chats.db',
  // Next runs this module again after each edit, and once each for pages and for routes.
  replace: true,
})
