import { redirect } from 'next/navigation'
import { after } from 'next/server'
import { agent, supervisorsOf } from '@/lib/agent'
import { requireRole } from '@/lib/session'
import { ordersOf, USERS, type User } from '@/lib/shop'

/** The refunds that this supervisor may decide. */
async function inboxOf({ tenant }: User) {
  const inbox = []
  let cursor: string | undefined
  do {
    const page = await agent.threads({ status: 'waiting', cursor })
    for (const { id, owner } of page.items) {
      for (const call of (await agent.wait(id)).pending) {
        if (call.name !== 'refund' || call.approvers !== supervisorsOf(tenant)) continue
        const customer = USERS.find((user) => user.id === owner)
        const order = ordersOf(owner).find((order) => order.id === call.input.order)
        inbox.push({ callId: call.id, number: call.input.order, customer, order })
      }
    }
    cursor = page.nextCursor
  } while (cursor)
  return inbox
}

async function decide(form: FormData) {
  'use server'
  const user = await requireRole('supervisor')
  // The library trusts its caller, so the application checks who may decide.
  const refund = (await inboxOf(user)).find(({ callId }) => callId === form.get('call'))
  if (!refund) redirect('/supervisor?refused')
  const options = { by: user.id, waitUntil: after }
  await (form.has('approve') ? agent.approve(refund.callId, options) : agent.deny(refund.callId, options))
  redirect('/supervisor')
}

export default async function Supervisor({ searchParams }: PageProps<'/supervisor'>) {
  const inbox = await inboxOf(await requireRole('supervisor'))
  return (
    <>
      <h1>Refunds to decide</h1>
      {'refused' in (await searchParams) && <p role="alert">That refund is not waiting for your decision.</p>}
      {inbox.length === 0 && <p className="note">Nothing is waiting.</p>}
      {inbox.map(({ callId, number, customer, order }) => (
        <form key={callId} action={decide} className="card">
          <input type="hidden" name="call" value={callId} />
          <p>
            <strong>
              Order {number}, for {customer?.name}
            </strong>
            {order ? `${order.item}, $${order.price}, ${order.status}` : 'This customer has no such order.'}
          </p>
          <button type="submit" name="deny" className="quiet">
            Deny
          </button>
          <button type="submit" name="approve">
            Approve
          </button>
        </form>
      ))}
    </>
  )
}
