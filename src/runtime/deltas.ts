import type { ModelDelta } from '../core/model.js'
import { mintId } from '../support/ids.js'
import type { Desk } from './job.js'

/** Turns the pieces of one reply into live events. A call has its id from its first piece on. */
export class Deltas {
  readonly #desk: Desk
  readonly #runId: string
  readonly #attempt: number
  readonly #aside: { readonly node?: string } | undefined
  readonly #sent = { text: 0, reasoning: 0 }
  readonly #calls: { readonly id: string; sent: number }[] = []

  constructor(desk: Desk, runId: string, attempt: number, aside: { readonly node?: string } | undefined) {
    this.#aside = aside
    this.#desk = desk
    this.#runId = runId
    this.#attempt = attempt
  }

  publish(delta: ModelDelta): void {
    const { text } = delta
    const runId = this.#runId
    const attempt = this.#attempt
    if (delta.type === 'call') {
      const call = this.#call(delta.index)
      this.#desk.publish({
        type: 'call.delta',
        runId,
        attempt,
        offset: call.sent,
        text,
        callId: call.id,
        name: delta.name,
      })
      call.sent += text.length
    } else if (text) {
      const offset = this.#sent[delta.type]
      if (delta.type === 'reasoning') this.#desk.publish({ type: 'reasoning.delta', runId, attempt, offset, text })
      else if (this.#aside) this.#desk.publish({ type: 'aside.delta', runId, attempt, offset, text, ...this.#aside })
      else this.#desk.publish({ type: 'text.delta', runId, attempt, offset, text })
      this.#sent[delta.type] += text.length
    }
  }

  callId(index: number): string {
    return this.#call(index).id
  }

  #call(index: number): { readonly id: string; sent: number } {
    this.#calls[index] ??= { id: mintId('call'), sent: 0 }
    return this.#calls[index]
  }
}
