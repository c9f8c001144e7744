import type { AgentEvent } from '../../core/events/index.js'
import { oneLine, terminal } from '../terminal.js'
import { Transcript } from '../transcript.js'

const RUNS = '  It runs in the background; /wait stays for it.'
const AWAITS = '  It awaits approval in the background; /review decides or withdraws it.'

/** Adds what is not addressed to the user, set apart from the answer: inner steps, warnings and background calls. */
export class AnnotatedTranscript extends Transcript {
  private readonly gated = new Set<string>()

  override show(event: AgentEvent): void {
    const unseen = 'seq' in event && event.seq > this.seq
    if (event.type === 'model.responded' && event.aside) {
      // Without a node these are a child's words, which come back as its tool's result.
      if (unseen && event.node && event.text.trim()) terminal.line(`  ${event.node}: ${oneLine(event.text)}`, 'dim')
      super.show({ ...event, text: '' })
      return
    }
    if (unseen && event.type === 'run.warned') terminal.line(`! ${oneLine(event.message)}`, 'yellow')
    if (event.type === 'call.placed' && event.gate) this.gated.add(event.callId)
    if (event.type === 'call.approved' || event.type === 'call.settled') this.gated.delete(event.callId)
    if (unseen && event.type === 'call.detached') terminal.line(this.gated.has(event.callId) ? AWAITS : RUNS, 'dim')
    super.show(event)
  }
}
