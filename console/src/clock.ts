import { type Ref, ref, watchEffect } from 'vue'

/** The time, which ticks for as long as it is needed. */
export function useNow(needed: () => boolean = () => true): Ref<number> {
  const now = ref(Date.now())
  watchEffect((onCleanup) => {
    if (!needed()) return
    const timer = setInterval(() => {
      now.value = Date.now()
    }, 500)
    onCleanup(() => clearInterval(timer))
  })
  return now
}
