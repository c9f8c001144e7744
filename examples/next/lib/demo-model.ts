// A script in place of a model, so that the shop runs with no key.
import { scriptedModel } from 'toolyard/testing'
import type { Order } from './shop'

export const demoModel = scriptedModel(({ instructions = '', messages }) => {
  const last = messages.at(-1)
  if (last?.role === 'tool') {
    if (last.isError) return 'I am sorry, that did not go through.'
    const orders: Order[] = [JSON.parse(last.content)].flat()
    return orders.map(({ id, item, price, status }) => `Order ${id} (${item}, $${price}) was ${status}.`).join('\n')
  }
  const text = JSON.stringify(last?.content)
  const order = /refund\D*(\d+)/i.exec(text)?.[1]
  if (order) return { calls: [{ name: 'refund', input: { order: Number(order) } }] }
  if (/order/i.test(text)) return { calls: [{ name: 'orders' }] }
  if (text.includes('[card number]')) return 'Your card number was hidden from me. We never need it here.'
  return `${instructions.replace('You are', 'I am').split('.')[0]}. Ask for your orders, or for a refund.`
})
