import { ref } from 'vue'
import { client } from '../api'

export const inboxCount = ref(0)

/** Call it after answering a call, so that the sidebar need not wait for its next look. */
export async function countInbox(): Promise<void> {
  inboxCount.value = await client.calls.inbox({ limit: 20 }).then(
    ({ items }) => items.length,
    () => inboxCount.value,
  )
}
