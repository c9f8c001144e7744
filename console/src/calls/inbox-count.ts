import { ref } from 'vue'
import { client } from '../api'

export const MOST_COUNTED = 20
export const inboxCount = ref(0)

/** Call it after answering a call, so that the sidebar need not wait for its next look. */
export async function countInbox(): Promise<void> {
  inboxCount.value = await client.calls.inbox({ limit: MOST_COUNTED }).then(
    ({ items }) => items.length,
    () => inboxCount.value,
  )
}
