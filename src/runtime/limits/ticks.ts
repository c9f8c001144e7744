/**
 * Threads beyond this number wait for a later turn of the event loop. Many threads then move in groups, so sockets and
 * timers are served in between, and what one group allocates is garbage before the next group starts.
 */
const THREADS_IN_A_TURN = 64

const turns: { readonly ended: Promise<void>; readonly end: () => void; threads: number }[] = []

/** Threads that wait together resume together, so that their appends reach the store as one batch. */
export function endOfTick(): Promise<void> {
  let turn = turns.at(-1)
  if (!turn || turn.threads === THREADS_IN_A_TURN) {
    let end = (): void => {}
    const ended = new Promise<void>((resolve) => {
      end = resolve
    })
    turn = { ended, end, threads: 0 }
    if (turns.push(turn) === 1) setImmediate(endTurn)
  }
  turn.threads++
  return turn.ended
}

function endTurn(): void {
  turns.shift()?.end()
  if (turns.length > 0) setImmediate(endTurn)
}
