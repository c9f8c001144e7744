// A registration holds for a whole program, so these type tests have a program of their own, on the built package.
import { createAgent, type Metadata, type State, tool } from 'toolyard'
import { createServer } from 'toolyard/server'
import { expectTypeOf } from 'vitest'

interface Shopper {
  tenant: 'acme' | 'globex'
  client?: { page?: string }
}

declare module 'toolyard' {
  interface Register {
    metadata: Shopper
    state: { cart: string[]; coupon: string }
  }
}

expectTypeOf<Metadata>().toEqualTypeOf<Readonly<Shopper>>()
expectTypeOf<State['cart']>().toEqualTypeOf<string[] | undefined>()

const refund = tool({
  inputSchema: { type: 'object' },
  needsApproval: (_, { state }) => (state.cart?.length ?? 0) > 1,
  approvers: ({ metadata }) => metadata.tenant,
  execute(_, { metadata, state, setState }) {
    expectTypeOf(metadata.tenant).toEqualTypeOf<'acme' | 'globex'>()
    setState({ cart: [...(state.cart ?? []), 'tea'] })
    setState({ coupon: null })
    // @ts-expect-error The key is misspelt.
    metadata.tennant
    // @ts-expect-error The value has the wrong type.
    setState({ cart: 'tea' })
    // @ts-expect-error The key is not registered.
    setState({ basket: [] })
  },
})

const agent = createAgent({
  model: ({ metadata }) => ({ name: metadata.tenant }),
  instructions: ({ metadata }) => metadata.client?.page,
  tools: { refund },
  toolsets: [{ name: 'shop', tools: ({ metadata }) => ({ [metadata.tenant]: refund }) }],
})

agent.generate('Hi', { metadata: { tenant: 'acme' } })
// @ts-expect-error There is no such tenant.
agent.generate('Hi', { metadata: { tenant: 'initech' } })
// @ts-expect-error The tenant is missing.
agent.runTool('refund', {}, { metadata: {} })

createServer({ model: 'ollama:m', authenticate: () => ({ id: 'ann', metadata: { tenant: 'acme' } }) })
// @ts-expect-error The tenant is missing, so a client could set it.
createServer({ model: 'ollama:m', authenticate: () => ({ id: 'ann', metadata: {} }) })
