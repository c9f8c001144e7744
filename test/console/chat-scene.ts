import type { Page } from 'playwright-core'
import { z } from 'zod'
import { tool } from '../../src/index.js'
import { type ScriptedReply, scriptedModel } from '../../src/testing/index.js'
import { testServer } from '../support/server.js'
import { openConsole } from './browser.js'

export const call = (name: string, input = {}) => ({ calls: [{ name, input }] })

/** A listening server whose model follows the script. `paid` has the input of each payment that really ran. */
export async function scene(script: ScriptedReply[], config = {}) {
  const paid: unknown[] = []
  const pay = {
    inputSchema: z.object({ amount: z.number().max(100) }),
    needsApproval: true,
    execute: (input) => paid.push(input),
  }
  const tools = {
    weather: tool({ inputSchema: z.object({ city: z.string() }), execute: () => ({ sky: 'clear' }) }),
    pay: tool(pay),
    refund: tool({ ...pay, approvers: 'finance', approvalSummary: ({ amount }) => `Refund €${amount} <b>now</b>` }),
    credit: tool({ ...pay, approvers: 'finance', backgroundApproval: true }),
    survey: tool({ inputSchema: z.object({}), outputSchema: z.object({ stars: z.number().int() }) }),
    dump: tool({
      inputSchema: z.object({}),
      execute: () => Array.from({ length: 20_000 }, (_, row) => ({ row, text: 'x'.repeat(30) })),
    }),
  }
  const model = scriptedModel(script)
  const server = await testServer({ model, tools, ...config }, { listen: true })
  const path = await server.ann.session()
  const open = (options = {}) => openConsole(server, server.ann, `/chat/${path.split('/').at(-1)}`, options)
  return { ...server, model, paid, path, open }
}

export const box = (page: Page) => page.getByRole('textbox', { name: 'Message' })
export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true })
export const card = (page: Page, name: string) => page.getByRole('article', { name })

export async function say(page: Page, text: string) {
  await box(page).fill(text)
  await box(page).press('Enter')
}
