import type { AgentEvent } from '../../core/events/index.js'
import { oneLine, terminal } from '../terminal.js'
import { Transcript } from '../transcript.js'

/** Adds what is not addressed to the user, set apart from the answer: inner steps, warnings and background calls. */
export class AnnotatedTranscript extends Transcript {
  override show(event: AgentEvent): void {
    const unseen = 'seq' in event && event.seq > this.seq
    if (event.type === 'model.responded' && event.aside) {
      // Without a node these are a child's words, which come back as its tool's result.
      if (unseen && event.node && event.text.trim()) terminal.line(`  ${event.node}: ${oneLine(event.text)}`, 'dim')
      super.show({ ...event, text: '' })
      return
    }
    if (unseen && event.type === 'run.warned') terminal.line(`! ${oneLine(event.message)}`, 'yellow')
    if (unseen && event.type === 'call.detached')
      terminal.line('  It runs in the background; /wait stays for it.', 'dim')
    super.show(event)
  }
}
