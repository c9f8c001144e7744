import { randomUUID } from 'node:crypto'
import type { JournalEvent } from '../../core/events/index.js'
import type { Journal } from '../../core/store/journal.js'
import type { Agent, RunStream } from '../../index.js'
import { terminal } from '../terminal.js'
import { answer } from './answers.js'
import { lastExchanges, storedEvents } from './history.js'
import type { Keyboard } from './keyboard.js'
import { AnnotatedTranscript } from './notes.js'

const HELP = `/new     start a new thread
/wait    stay for the calls that run in the background
/review  decide or withdraw the calls that await approval in the background
/cancel  stop the run that is asking you something, and those calls
/quit    leave, as Ctrl-C and Ctrl-D do; the thread is kept`
const RECAP_MESSAGES = 3
const WIDTH = 300

/** One person's turns on one thread at a time. */
export class Conversation {
  threadId: string = randomUUID()
  /** Whether any run of this chat has failed. */
  failed = false
  private transcript = new AnnotatedTranscript({ width: WIDTH })
  private left = false

  constructor(
    private readonly agent: Agent,
    private readonly journal: Journal,
    private readonly keyboard: Keyboard,
  ) {}

  /** Whether the thread holds anything to come back to. */
  get started(): boolean {
    return this.transcript.seq > 0
  }

  /** Shows the end of a thread and continues it, or starts a thread with that id. */
  async open(threadId: string): Promise<void> {
    this.threadId = threadId
    const { events, hasEarlier } = await lastExchanges(this.journal, threadId, RECAP_MESSAGES)
    if (events.length === 0) return terminal.line(`Starting thread ${threadId}.`, 'dim')
    const stream = this.agent.resume(threadId)
    terminal.line(`Carrying on thread ${threadId}.`, 'dim')
    this.recap(events, hasEarlier)
    await this.follow(stream)
  }

  async run(): Promise<void> {
    while (!this.left) {
      terminal.line('')
      const line = await this.keyboard.ask('you> ')
      if (line === '/new') this.startAfresh()
      else if (line === '/wait') await this.waitForBackground()
      else if (line === '/review') await this.review()
      else if (line === '/cancel') await this.cancelBackground()
      else if (this.isContent(line) && line) await this.say(line)
    }
  }

  private async say(text: string): Promise<void> {
    this.transcript.typed = text
    await this.follow(this.agent.stream(text, { threadId: this.threadId }))
  }

  private async waitForBackground(): Promise<void> {
    const { seq } = this.transcript
    if (this.started) await this.follow(this.agent.resume(this.threadId, { background: true }))
    if (this.transcript.seq === seq) terminal.line('Nothing is running.', 'dim')
  }

  private async review(): Promise<void> {
    const { pending = [] } = this.started ? await this.agent.wait(this.threadId) : {}
    const requests = pending.filter(({ background }) => background)
    await this.catchUp()
    if (requests.length === 0) return terminal.line('Nothing awaits approval.', 'dim')
    for (const call of requests) {
      await answer(this.agent, call, (prompt, draft) => this.askAboutCall(prompt, draft))
      if (this.left) return
    }
    await this.follow(this.agent.resume(this.threadId, { background: true }))
  }

  private async cancelBackground(): Promise<void> {
    const receipt = this.started ? await this.agent.cancel(this.threadId) : undefined
    await this.catchUp()
    if (receipt?.status !== 'accepted') terminal.line('Nothing is running.', 'dim')
  }

  /** Shows a run to its end, asking for whatever it waits on. */
  private async follow(first: RunStream): Promise<void> {
    for (let stream = first; ; stream = this.agent.resume(this.threadId)) {
      await this.print(stream)
      const { status, pending } = await stream.result
      await this.catchUp()
      this.failed ||= status === 'failed'
      const call = pending.find(({ background }) => !background)
      if (!call) return
      await answer(this.agent, call, (prompt, draft) => this.askAboutCall(prompt, draft))
      if (this.left) return
    }
  }

  /**
   * An answer resumes the thread at once, so the stream may start after some events. Those are read from the journal.
   */
  private async print(stream: RunStream): Promise<void> {
    let position: number | undefined
    for await (const event of stream) {
      if ('seq' in event) {
        if (event.seq > this.transcript.seq + 1) await this.catchUp(event.seq)
        position = event.seq
      } else if (position === undefined) {
        const shown = await this.catchUp()
        // If the missed events include a finished reply, this delta may repeat text that is already on the screen.
        position = shown.some(({ type }) => type.startsWith('model.')) ? 0 : this.transcript.seq
      }
      if ('seq' in event || position === this.transcript.seq) this.transcript.show(event)
    }
  }

  private async catchUp(before = Infinity): Promise<JournalEvent[]> {
    const stored = await storedEvents(this.agent, this.threadId, this.transcript.seq)
    const missed = stored.filter((event) => event.seq < before)
    for (const event of missed) this.transcript.show(event)
    return missed
  }

  private async askAboutCall(prompt: string, draft?: string): Promise<string | undefined> {
    const line = await this.keyboard.ask(prompt, { fresh: true, draft })
    if (line === '/cancel') return void (await this.agent.cancel(this.threadId))
    if (line === '/new') terminal.line('  Answer this call first, or /cancel its run.', 'dim')
    else if (line === '/fail' || this.isContent(line)) return line
    return this.left ? undefined : this.askAboutCall(prompt, draft)
  }

  /** Deals with the end of input and with the commands that work at every prompt. */
  private isContent(line: string | undefined): line is string {
    if (line === undefined || line === '/quit' || line === '/exit') this.left = true
    else if (/^\/[a-z?]+$/.test(line)) terminal.line(HELP, 'dim')
    else return true
    return false
  }

  private recap(events: readonly JournalEvent[], hasEarlier: boolean): void {
    this.transcript.seq = (events[0]?.seq ?? 1) - 1
    if (hasEarlier) terminal.line('(Earlier messages are left out.)', 'dim')
    for (const event of events) this.transcript.show(event)
  }

  private startAfresh(): void {
    this.threadId = randomUUID()
    this.transcript = new AnnotatedTranscript({ width: WIDTH })
    terminal.line('Started a new thread.', 'dim')
  }
}
