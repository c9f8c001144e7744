// Gets a reply from a model that refused a request, by changing what it is sent of the history.

import type { Draft } from '../../core/events/index.js'
import type { Warning } from '../../core/events/run.js'
import { type Remedy, remediesOf, withNotes } from '../../core/history/remedies.js'
import { summarised } from '../../core/history/summary.js'
import { filesOf, type Message } from '../../core/messages.js'
import type { ModelRequest } from '../../core/model.js'
import type { Ask } from '../../core/strategy.js'
import { NO_USAGE } from '../../core/usage.js'
import type { Activity } from '../activity.js'
import type { Answered, Attempts, OnDelta } from '../model/attempts.js'
import { requestFor } from '../model/request.js'
import { withRetries } from '../model/respond.js'
import { readableHistory, writeSummary } from '../model/summarise.js'
import type { Turn } from '../resolve.js'
import { type Changes, candidatesFor } from './candidates.js'
import { type Refusal, refusalIn } from './refusals.js'
import { reshape } from './reshape.js'
import { Search } from './search.js'

export interface Refused {
  readonly refusal: Refusal
  /** As the hooks left it, before any change of shape. */
  readonly request: ModelRequest
  readonly attempts: Attempts
  readonly hasFallback: boolean
}

export interface Recovered extends Answered {
  /** They keep the changes for later requests, and tell the user. They go before the reply. */
  readonly events: readonly Draft[]
}

const publish: OnDelta = (delta, deltas) => deltas.publish(delta)

/** Gives nothing if no change helps. The thread is then as it was. */
export async function recover(
  activity: Activity,
  turn: Turn,
  move: Ask,
  refused: Refused,
): Promise<Recovered | undefined> {
  const { run, definition } = turn
  const { refusal, attempts, hasFallback } = refused
  const { model } = attempts
  const history = activity.content.history(run)
  const earlier = remediesOf(run.remedies, model.id)
  const readable = readableHistory(withNotes(history, earlier), refused.request, move)
  const request = reshape(refused.request, earlier)
  const summaries = new Map<number, string | undefined>()

  async function summaryFor(kept: number): Promise<string | undefined> {
    if (!summaries.has(kept)) {
      const onUsage = attempts.spend.bind(attempts)
      summaries.set(kept, await writeSummary(activity, turn, { models: [model], messages: readable, kept, onUsage }))
    }
    return summaries.get(kept)
  }

  async function send(changes: Changes, isLast: boolean): Promise<Answered | undefined> {
    const remedies = [...earlier, ...changes.filter((change) => change.type !== 'summary')]
    const kept = changes.find((change) => change.type === 'summary')?.kept
    await attempts.reportFailure(kept === undefined ? 'history' : 'summary')
    let messages = withNotes(history, remedies)
    if (kept !== undefined) {
      const summary = await summaryFor(kept)
      if (summary === undefined) return undefined
      messages = summarised(messages, summary, kept)
    }
    const changed = reshape(await requestFor(activity, turn, move, messages), remedies)
    return withRetries(activity, [model], isRefusal, async () => {
      await attempts.reportFailure('history')
      return attempts.send(changed, isLast ? publish : undefined)
    })
  }

  const candidates = candidatesFor({ run, history, definition, model: model.id, request, readable, hasFallback })
  const found = await new Search(candidates, refusal, send).run()
  if (!found) return undefined
  const runId = run.id
  const events = warningsOf(found.changes, history).map(({ remedies, ...warning }): Draft => {
    const keeps = found.isProven && remedies.length > 0
    return { type: 'run.warned', runId, ...warning, ...(keeps && { model: model.id, remedies }) }
  })
  const kept = found.changes.find((change) => change.type === 'summary')?.kept
  if (kept !== undefined && found.isProven)
    events.push({ type: 'history.summarised', runId, summary: summaries.get(kept) ?? '', kept, usage: NO_USAGE })
  return { ...found.reply, events }
}

function isRefusal(error: unknown): boolean {
  return refusalIn(error) !== undefined
}

/** Every user is shown these, so they never quote the provider. */
function warningsOf(changes: Changes, history: readonly Message[]): (Warning & { readonly remedies: Remedy[] })[] {
  const remedies = changes.filter((change) => change.type !== 'summary')
  const files = remedies.filter(({ type }) => type === 'file' || type === 'images')
  const messages = remedies.filter((remedy) => remedy.type === 'message')
  const shapes = remedies.filter(({ type }) => type !== 'file' && type !== 'images' && type !== 'message')
  const fileNames = files.map((remedy) => {
    const file = remedy.type === 'file' ? filesOf(history[remedy.message] as Message)[remedy.file] : undefined
    return file ? (file.name ?? file.mediaType) : 'all images'
  })
  const messageNames = messages.map(({ message: at }) => nameOf(history[at] as Message))
  const warnings = [
    ['files-described', files, `The model is told of these files, and cannot see them: ${listed(fileNames)}.`],
    ['messages-withheld', messages, `The model can no longer read: ${listed(messageNames)}.`],
    ['request-simplified', shapes, `It is now sent in a plainer form (${listed(shapes.map(({ type }) => type))}).`],
  ] as const
  const told = warnings.flatMap(([code, remedies, what]) => (remedies.length > 0 ? { code, remedies, what } : []))
  const summary = { code: 'history-summarised', remedies: [], what: 'The older turns were summarised.' } as const
  return [...told, ...(changes.length > remedies.length ? [summary] : [])].map(({ code, remedies, what }) => ({
    code,
    message: `The model's provider refused the request. ${what}`,
    remedies: [...remedies],
  }))
}

function nameOf(message: Message): string {
  if (message.role === 'tool') return `a result of ${message.name}`
  return message.role === 'assistant' ? 'a reply of its own' : `an earlier ${message.role} message`
}

function listed(names: readonly string[]): string {
  const counts = new Map<string, number>()
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1)
  const entries = [...counts].map(([name, count]) => (count > 1 ? `${name} (${count} times)` : name))
  return entries.length > 10 ? `${entries.slice(0, 10).join(', ')} and more` : entries.join(', ')
}
