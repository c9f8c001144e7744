import { invalidInput } from '../../core/errors.js'
import type { DeliveryQuery, Outbox } from '../../core/store/outbox.js'
import type { Flags } from '../flags.js'
import { answer, localTime, printMore, printTable } from '../output.js'
import { terminal } from '../terminal.js'
import { withStore } from '../with-store.js'

export function listFailed(flags: Flags & DeliveryQuery): Promise<void> {
  const { agent, hook, limit, cursor } = flags
  return withStore(flags, async ({ outbox }) => {
    const page = await outbox.failed({ agent, hook, limit, cursor })
    answer(flags, page, () => {
      if (page.items.length === 0) return terminal.line('No failed deliveries.')
      const rows = page.items.map(({ id, hook, event, attempts, dueAt, error = '' }) => {
        return [id, hook, event.type, String(attempts), dueAt === undefined ? 'given up' : localTime(dueAt), error]
      })
      printTable([['DELIVERY', 'HOOK', 'TYPE', 'TRIES', 'NEXT TRY', 'ERROR'], ...rows])
      printMore(page.nextCursor)
    })
  })
}

export async function resend(
  id: string | undefined,
  flags: Flags & DeliveryQuery & { readonly all?: boolean },
): Promise<void> {
  const { all = false, agent, hook } = flags
  if (all === (id !== undefined)) throw invalidInput("Give a delivery's id, or --all.")
  await withStore(flags, async ({ outbox }) => {
    if (id !== undefined && !(await outbox.resend(id, Date.now())))
      throw invalidInput(`There is no failed delivery "${id}". "toolyard webhooks" lists them.`)
    const count = all ? await resendAll(outbox, { agent, hook }) : 1
    answer(flags, { count }, `Queued ${count} for a worker to send again.`)
  })
}

async function resendAll(outbox: Outbox, query: DeliveryQuery): Promise<number> {
  let count = 0
  let cursor: string | undefined
  do {
    const page = await outbox.failed({ ...query, cursor })
    for (const { id } of page.items) if (await outbox.resend(id, Date.now())) count++
    cursor = page.nextCursor
  } while (cursor)
  return count
}
