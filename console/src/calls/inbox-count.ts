import { ref } from 'vue'
import { client } from '../api'

export const MOST_COUNTED = 20
export const inboxCount = ref(0)

/** Call it after answering a call, so that the sidebar need not wait for its next look. */
export async function countInbox(): Promise<void> {
  const query = { limit: MOST_COUNTED }
  inboxCount.value = await Promise.all([client.calls.inbox(query), client.calls.inDoubt(query)]).then(
    ([pending, inDoubt]) => Math.min(pending.items.length + inDoubt.items.length, MOST_COUNTED),
    () => inboxCount.value,
  )
}
