// The changes that could get a refused request accepted, and the order in which to try them.

import { listOf } from '../../core/chain.js'
import type { Definition } from '../../core/definition.js'
import type { Remedy } from '../../core/history/remedies.js'
import { textTokensOf } from '../../core/history/summary.js'
import { sameJson } from '../../core/json.js'
import { filesOf, type Message } from '../../core/messages.js'
import type { ModelRequest } from '../../core/model.js'
import type { Run } from '../../core/state.js'
import { simplifySchema } from '../../schema/simplify.js'
import { planSummary } from '../model/summarise.js'
import type { Cause } from './refusals.js'
import { hasPlainTurns, hasReasoning } from './reshape.js'

/** No model finds a history too long that is shorter than this. */
const FEWEST_TOKENS_TO_OVERFLOW = 500

export type Change = Remedy | { readonly type: 'summary'; readonly kept: number }
export type Changes = readonly Change[]

/** Each list is empty where its change would leave the request as it is. */
export interface Candidates extends Record<'images' | 'turns' | 'reasoning' | 'schemas' | 'instructions', Changes> {
  /** `new` is what the model has not yet accepted in any request, and so is the likelier cause. */
  readonly newFiles: Changes
  readonly oldFiles: Changes
  readonly newInputs: Changes
  readonly newReplies: Changes
  readonly oldMessages: Changes
  readonly systemMessages: Changes
  /** One that keeps the newest turns, and one that keeps as few as it can. */
  readonly summaries: Changes
  readonly isLong: boolean
  /** The model has answered in this thread, so it takes the instructions as they are sent. */
  readonly hasAnswered: boolean
  readonly maySummarise: boolean
  readonly hasFallback: boolean
}

interface Situation {
  readonly run: Run
  /** The run's, with its content. */
  readonly history: readonly Message[]
  readonly definition: Definition
  readonly model: string
  /** The one that was refused. */
  readonly request: ModelRequest
  /** The history as a summary would read it. */
  readonly readable: readonly Message[]
  readonly hasFallback: boolean
}

export function candidatesFor(situation: Situation): Candidates {
  const { run, history, definition, model, request, readable, hasFallback } = situation
  const applied = new Set(run.remedies.flatMap((remedy) => (remedy.model === model ? keyOf(remedy) : [])))
  const unapplied = (remedy: Remedy): boolean => !applied.has(keyOf(remedy))
  const shape = (type: Exclude<Remedy['type'], 'file' | 'message'>, changesRequest: boolean): Changes =>
    changesRequest && unapplied({ type }) ? [{ type }] : []

  const accepted = history.findLastIndex((message) => message.role === 'assistant' && message.model === model)
  const opening = run.opening ? listOf(run.history).lastIndexOf(run.opening) : history.length
  const shown = history
    .map((message, at) => ({ message, at, isNew: at >= accepted }))
    .filter(({ at }) => unapplied({ type: 'message', message: at }))
  // Within each list the likelier cause comes first: the larger file, and the later message.
  const files = (isNew: boolean): Changes =>
    shown
      .filter((entry) => entry.isNew === isNew)
      .flatMap(({ message, at }) => filesOf(message).map(({ data = '' }, file) => ({ at, file, size: data.length })))
      .sort((a, b) => b.size - a.size || b.at - a.at)
      .map(({ at, file }): Remedy => ({ type: 'file', message: at, file }))
      .filter(unapplied)
  const messages = (matches: (role: Message['role'], isNew: boolean) => boolean): Changes =>
    shown
      .filter(({ message, at, isNew }) => matches(message.role, isNew) && !(at >= opening && isFromCaller(message)))
      .map(({ at }): Remedy => ({ type: 'message', message: at }))
      .reverse()
  const kept = new Set([planSummary(readable, definition), planSummary(readable, definition, 0)])

  return {
    newFiles: files(true),
    oldFiles: files(false),
    images: shape(
      'images',
      request.messages.flatMap(filesOf).some(({ mediaType }) => mediaType.startsWith('image/')),
    ),
    turns: shape('turns', !hasPlainTurns(request.messages)),
    reasoning: shape('reasoning', request.messages.some(hasReasoning)),
    schemas: shape('schemas', request.tools.some(hasRichSchema)),
    instructions: shape('instructions', Boolean(request.instructions)),
    newInputs: messages((role, isNew) => isNew && (role === 'user' || role === 'tool')),
    newReplies: messages((role, isNew) => isNew && role === 'assistant'),
    oldMessages: messages((role, isNew) => !isNew && role !== 'system'),
    systemMessages: messages((role) => role === 'system'),
    summaries: [...kept].flatMap((count) => (count === undefined ? [] : { type: 'summary' as const, kept: count })),
    isLong: request.messages.reduce((sum, message) => sum + textTokensOf(message), 0) >= FEWEST_TOKENS_TO_OVERFLOW,
    hasAnswered: accepted >= 0,
    maySummarise: definition.summarise,
    hasFallback,
  }
}

/** A set of changes to try, and its `rank` among those that there is room for. Rank 0 is never left out. */
export interface Trial {
  readonly changes: Changes
  readonly rank: number
}

/** What to try for a refusal: whatever its cause points to, and then from the smallest change to the largest. */
export function trialsFor(found: Candidates, cause: Cause | undefined): Trial[] {
  const { newFiles, oldFiles, newInputs, newReplies, summaries } = found
  // Another model may have room for it all, and an agent that allows no summary would rather fail.
  if (found.hasFallback || (cause === 'length' && !found.maySummarise))
    return summaries.map((summary) => ({ changes: [summary], rank: 1 }))
  const aboutContent = cause === 'length' || cause === 'filter'
  const files = [...newFiles, ...oldFiles]
  const likeliestFiles = newFiles.length > 0 && oldFiles.length > 0 ? newFiles : files.slice(0, 1)
  const turns = aboutContent ? [] : found.turns
  const shape = [...found.turns, ...found.reasoning, ...found.schemas]
  const newMessages = [...newInputs, ...newReplies]
  // To withhold old turns for their length would be a summary by other means.
  const mayWithholdOld = found.maySummarise || cause === 'filter' || !found.isLong
  const content = [...files, ...newMessages, ...(mayWithholdOld ? [...found.oldMessages, ...found.systemMessages] : [])]

  function pointedTo(): Changes[] {
    if (cause === 'length') return summaries.map((summary) => [summary])
    if (cause === 'files') return [likeliestFiles]
    return cause && cause !== 'filter' ? [found[cause]] : []
  }

  return [
    ...pointedTo().map((changes) => ({ changes, rank: 1 })),
    // Files that were accepted before get no request of their own.
    { changes: newFiles.length > 0 ? likeliestFiles : [], rank: 9 },
    { changes: newFiles.length > 0 ? files : [], rank: 5 },
    { changes: turns, rank: 8 },
    { changes: aboutContent ? files : [...files, ...shape], rank: 4 },
    { changes: aboutContent || found.hasAnswered ? [] : [...turns, ...found.instructions], rank: 7 },
    { changes: found.isLong && !aboutContent ? summaries.slice(0, 1) : [], rank: 3 },
    { changes: newInputs, rank: 6 },
    // Everything that the newest turns brought, so that several faults in them do not cost the older turns.
    { changes: [...newMessages, ...turns], rank: 2 },
    { changes: content.length > 0 ? [...content, ...shape] : [], rank: 0 },
  ]
}

/** The candidates in groups, in the order in which it is worth finding that a group was not needed. */
export function byWorth(found: Candidates): Changes[] {
  const { systemMessages, oldMessages, summaries, newReplies, newInputs, oldFiles, newFiles, images } = found
  const shape = [...found.turns, ...found.instructions, ...found.reasoning, ...found.schemas]
  return [systemMessages, oldMessages, summaries, newReplies, newInputs, oldFiles, newFiles, images, shape]
}

function keyOf(remedy: Remedy): string {
  return `${remedy.type} ${'message' in remedy && remedy.message} ${'file' in remedy && remedy.file}`
}

/** The outcome of a long-running tool comes as a user's turn, but is a result like any other. */
function isFromCaller(message: Message): boolean {
  return message.role === 'system' || (message.role === 'user' && message.outcomeOf === undefined)
}

function hasRichSchema({ inputSchema }: ModelRequest['tools'][number]): boolean {
  return !sameJson(simplifySchema(inputSchema, 'minimal'), simplifySchema(inputSchema, 'full'))
}
