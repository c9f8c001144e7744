const LONGEST_PAUSE_MS = 500
const HURRIED_PAUSE_MS = 10

/** Runs `sweep` repeatedly, sooner when it returns true. Returns a function that stops it. */
export function startSweeping(
  sweep: () => Promise<boolean>,
  leaseMs: number,
  onError: (error: unknown) => void,
): () => Promise<void> {
  const pauseMs = Math.min(leaseMs / 4, LONGEST_PAUSE_MS)
  let stopped = false
  let sweeping = Promise.resolve()
  let timer: NodeJS.Timeout

  async function sweepOnce(): Promise<void> {
    const more = await sweep().catch((error: unknown) => void onError(error))
    if (!stopped) schedule(more ? HURRIED_PAUSE_MS : pauseMs)
  }

  function schedule(ms: number): void {
    timer = setTimeout(() => {
      sweeping = sweepOnce()
    }, ms).unref()
  }

  schedule(0)
  return () => {
    stopped = true
    clearTimeout(timer)
    return sweeping
  }
}
