const NOW = Promise.resolve()

/** Like `queueMicrotask`, without the async resource that Node makes for each callback. */
export function soon(callback: () => void): void {
  void NOW.then(callback)
}
