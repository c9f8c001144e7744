import type { JournalEvent } from './events/index.js'
import { UNREPORTED, type Usage } from './usage.js'

export interface Spending {
  /** Absent from the first release's summaries and tools' requests. */
  readonly model?: string
  readonly usage: Usage
}

/** What an event says was spent. Each token is in exactly one event, so any sum over a journal is exact. */
export function spendingOf(event: JournalEvent): Spending | undefined {
  switch (event.type) {
    case 'model.responded':
      return { model: event.model, usage: event.usage ?? UNREPORTED }
    case 'model.failed':
    case 'history.summarised':
    case 'call.spent':
      return event.usage && { model: event.model, usage: event.usage }
    default:
      return undefined
  }
}
