import { findLast } from '../../core/chain.js'
import type { Fill } from '../../core/content.js'
import { ToolyardError } from '../../core/errors.js'
import type { JournalEvent } from '../../core/events/index.js'
import { publicEvent } from '../../core/events/public.js'
import { textOf } from '../../core/messages.js'
import { isAtRest, resultOf } from '../../core/result.js'
import { type ThreadState, unfinishedRoots } from '../../core/state.js'
import type { ThreadQuery, ThreadRow } from '../../core/store/journal.js'
import { stateAt } from '../../runtime/loading/state.js'
import { publicResult } from '../../server/redact.js'
import { filledEvents, withContent } from '../../support/content.js'
import type { Flags } from '../flags.js'
import { localTime, printJson, printMore, printTable } from '../output.js'
import { oneLine, terminal } from '../terminal.js'
import { Transcript } from '../transcript.js'
import { withStore } from '../with-store.js'

export function listThreads(flags: Flags & ThreadQuery): Promise<void> {
  const { owner, agent, status, failedTool, since, until, limit, cursor } = flags
  return withStore(flags, async ({ journal }) => {
    const { items: rows, nextCursor } = await journal.list({
      owner,
      agent,
      status,
      failedTool,
      since,
      until,
      limit,
      cursor,
    })
    const items = []
    // A fork with no past has its first message second.
    for (const row of rows)
      items.push(summaryOf(row, await filledEvents(journal, (await journal.read(row.id, 0, 2)).slice(0, 2))))
    if (flags.json) return printJson({ items, nextCursor })
    if (items.length === 0) return terminal.line('No threads.')
    printTable([
      ['THREAD', 'AGENT', 'OWNER', 'STATUS', 'UPDATED', 'FIRST MESSAGE'],
      ...items.map((item) => [
        item.id,
        item.agent,
        item.owner ?? '-',
        item.status,
        localTime(item.updatedAt),
        item.title,
      ]),
    ])
    printMore(nextCursor)
  })
}

export function showThread(id: string, flags: Flags): Promise<void> {
  return withStore(flags, async ({ journal }) => {
    const row = await journal.thread(id)
    if (!row) throw new ToolyardError('unknown-thread', `There is no thread "${id}". "toolyard threads" lists them.`)
    const events = await filledEvents(journal, await journal.read(id, 0))
    const state = await stateAt(journal, id, events.length)
    const result = await withContent(journal, (fill) => latestResult(id, state, fill))
    if (flags.json)
      return printJson({
        ...summaryOf(row, events),
        result: result && publicResult(result),
        events: events.map(publicEvent),
      })
    const facts = [
      `Thread ${id}`,
      `agent ${row.agent}`,
      row.owner && `owner ${row.owner}`,
      row.status,
      localTime(row.updatedAt),
    ]
    terminal.line(oneLine(facts.filter(Boolean).join(' · ')), 'bold')
    const transcript = new Transcript({ width: 2000, showsUsage: true })
    for (const event of events) transcript.show(event)
    for (const call of result?.pending ?? []) {
      terminal.line(oneLine(`… ${call.name} waits for its ${call.waitingFor} (call ${call.id})`), 'yellow')
    }
  })
}

function summaryOf(
  { id, agent, owner, seq, createdAt, updatedAt, status, statusAt }: ThreadRow,
  firstEvents: readonly JournalEvent[],
) {
  const first = firstEvents
    .find((event) => event.type === 'message.received')
    ?.messages.find(({ role }) => role === 'user')
  const title = oneLine(textOf(first?.content ?? ''), 50)
  return { id, agent, owner, seq, createdAt, updatedAt, status, statusAt, title }
}

function latestResult(threadId: string, state: ThreadState, fill: Fill) {
  const run = unfinishedRoots(state)[0] ?? findLast(state.ended, ({ parent }) => !parent)
  return run && isAtRest(state, run, Date.now()) ? resultOf(threadId, state, run, fill) : undefined
}
