import type { CallSettled } from '../core/events/call.js'
import type { AgentEvent, JournalEvent } from '../core/events/index.js'
import type { RunEnded } from '../core/events/run.js'
import { asText } from '../core/json.js'
import type { Message } from '../core/messages.js'
import { spendingOf } from '../core/spending.js'
import { addUsage, formatCost, NO_USAGE, totalTokens } from '../core/usage.js'
import { oneLine, terminal } from './terminal.js'

interface TranscriptOptions {
  /** How much of a call's input and output to show. */
  readonly width: number
  /** Whether each run ends with what was spent since the run before it. */
  readonly showsUsage?: boolean
}

/** Prints a thread's events as a conversation, whether they are live or stored. */
export class Transcript {
  /** The last journal event that was shown. */
  seq = 0
  /** What the user has just typed, which is on the screen already. */
  typed: string | undefined
  private streamed = ''
  private spent = NO_USAGE
  private readonly names = new Map<string, string>()
  private readonly children = new Set<string>()

  constructor(private readonly options: TranscriptOptions) {}

  show(event: AgentEvent): void {
    if ('seq' in event) {
      if (event.seq <= this.seq) return
      this.seq = event.seq
      this.showStored(event)
    } else if (
      event.type === 'text.delta' &&
      !this.children.has(event.runId) &&
      event.offset === this.streamed.length
    ) {
      this.streamed += event.text
      terminal.write(event.text)
    }
  }

  private showStored(event: JournalEvent): void {
    const { width } = this.options
    this.spent = addUsage(this.spent, spendingOf(event)?.usage)
    if (event.type === 'run.started' && event.parent) this.children.add(event.runId)
    // Of a child run only the calls are shown. Its words come back as its tool's result.
    if (this.children.has(event.runId) && !('callId' in event)) return
    switch (event.type) {
      case 'message.received':
        if (!event.synthetic) event.messages.forEach(this.showMessage, this)
        break
      case 'thread.forked':
        terminal.line(oneLine(`(forked here from ${event.from})`), 'yellow')
        break
      case 'model.responded':
        this.finishReply(event.text)
        if (event.truncated) terminal.line("(cut short by the model's token limit)", 'yellow')
        break
      case 'model.stopped':
        if (event.text && !event.aside) terminal.line(`(stopped while writing: ${oneLine(event.text, width)})`, 'dim')
        break
      case 'model.failed':
        this.streamed = ''
        if (event.retryAt !== undefined) terminal.line(`! ${oneLine(event.error.message)} (trying again)`, 'yellow')
        break
      case 'call.proposed':
        this.names.set(event.callId, oneLine(event.name, 100))
        terminal.line(
          `→ ${this.nameOf(event)} ${oneLine(event.malformed?.text ?? JSON.stringify(event.input), width)}`,
          'cyan',
        )
        break
      case 'call.approved': {
        const edit = event.input === undefined ? '' : ` with ${oneLine(JSON.stringify(event.input), width)}`
        terminal.line(`  ${this.nameOf(event)} approved${edit}`, 'dim')
        break
      }
      case 'call.retrying':
        terminal.line(
          `  ${this.nameOf(event)} starts again: ${oneLine(event.error ?? 'it was interrupted', width)}`,
          'dim',
        )
        break
      case 'call.suspended':
        if (event.progress !== undefined)
          terminal.line(`  ${this.nameOf(event)}: ${oneLine(asText(event.progress), width)}`, 'dim')
        break
      case 'call.settled':
        this.showOutcome(event)
        break
      case 'call.verifying':
        terminal.line(`  ${this.nameOf(event)} is being verified`, 'dim')
        break
      case 'call.reconciled': {
        const finding = `${event.happened ? 'took effect' : 'did not take effect'}${event.by ? `, says ${event.by}` : ''}`
        terminal.line(
          `  ${this.nameOf(event)} ${oneLine(finding + (event.note ? `: ${event.note}` : ''), width)}`,
          'dim',
        )
        break
      }
      case 'run.ended':
        this.showEnding(event)
    }
  }

  private showMessage({ role, content }: Message): void {
    const parts =
      typeof content === 'string'
        ? [content]
        : content.map((part) => (part.type === 'text' ? part.text : `[${part.name ?? part.mediaType}]`))
    const text = parts.join(' ')
    if (text === this.typed) this.typed = undefined
    else terminal.line(`\n${role === 'user' ? 'you' : role}> ${text}`, 'bold')
  }

  /** Prints the part of the finished reply that the deltas missed. */
  private finishReply(text: string): void {
    if (text.startsWith(this.streamed)) terminal.write(text.slice(this.streamed.length))
    else terminal.line(text)
    terminal.endLine()
    this.streamed = ''
  }

  private showOutcome(event: CallSettled): void {
    const { outcome, error, output, files = [] } = event
    const detail = [error ?? asText(output ?? ''), ...files.map((file) => `[${file.name ?? file.mediaType}]`)].join(' ')
    const line = `${this.nameOf(event)} ${outcome}: ${oneLine(detail, this.options.width)}`.replace(/: $/, '')
    terminal.line(`${outcome === 'ok' ? '✓' : '✗'} ${line}`, outcome === 'ok' ? 'green' : 'red')
  }

  private showEnding({ status, text, error }: RunEnded): void {
    if (text) this.finishReply(text)
    this.streamed = ''
    if (status === 'cancelled') terminal.line('The run was cancelled.', 'yellow')
    if (error) terminal.line(`The run failed (${error.code}): ${oneLine(error.message)}`, 'red')
    const tokens = totalTokens(this.spent)
    if (this.options.showsUsage && tokens > 0)
      terminal.line(`${tokens} tokens · cost ${formatCost(this.spent.cost)}`, 'dim')
    this.spent = NO_USAGE
  }

  private nameOf({ callId }: { callId: string }): string {
    return this.names.get(callId) ?? 'a call'
  }
}
