// Which branch of a conversation a message goes to. One that replaces an earlier message begins a new branch.
import type { MessageInput } from '../../core/accept.js'
import { invalidInput, ToolyardError } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import { endRoots, withdrawRequest } from '../../core/next/endings.js'
import { isBackgroundApproval, openCalls, unfinishedRoots } from '../../core/state.js'
import { unknownThread } from '../../runtime/following/follow.js'
import { forkThread } from '../../runtime/fork.js'
import type { Runtime } from '../../runtime/runtime.js'
import { digestOf } from '../../support/digest.js'
import { type FoundMessage, findMessage, recentFirst } from './read.js'
import { BranchTree } from './tree.js'

/** A message that is sent again after a switch is looked for on this many branches, the most recent first. */
const RECENT_BRANCHES = 4

export interface Replacement {
  readonly message: FoundMessage
  /** Requests with the same key make one branch. */
  readonly key: string
}

export interface Destination {
  readonly threadId: string
  /** The thread whose runs `open` stops. */
  readonly leaves?: string
  /** Makes the branch. Call it before the message is posted. */
  open?(): Promise<void>
  /** The branch is new: select it once the message is stored. */
  readonly isNew?: boolean
}

export async function destinationOf(
  runtime: Runtime,
  rootId: string,
  message: Pick<MessageInput, 'messageId' | 'runId' | 'onBusy' | 'by'>,
  replacement?: Replacement,
): Promise<Destination> {
  const { journal, clock } = runtime.deps
  const { messageId, runId } = message
  const branches = await journal.branchesOf(rootId)
  const recent = recentFirst(rootId, branches)
  // A message that came without an id is named after its run, and cannot be a repeat.
  const findRepeated = async () =>
    messageId === runId ? undefined : findMessage(journal, recent.slice(0, RECENT_BRANCHES), messageId)
  if (!replacement) return { threadId: (recent.length > 1 && (await findRepeated())?.threadId) || recent[0] }

  const { message: replaced, key } = replacement
  const threadId = `thread_${digestOf(rootId, 'branch', key)}`
  const made = branches.find(({ id }) => id === threadId)
  if (made) return { threadId, isNew: made.rank === 0 }
  const repeated = messageId === replaced.event.messageId ? undefined : await findRepeated()
  if (repeated) return { threadId: repeated.threadId }
  if (branches.length >= LIMITS.branches)
    throw invalidInput(`The limit is ${LIMITS.branches} branches in one conversation. Fork it to go on editing.`)

  const tree = new BranchTree(branches)
  const origin = tree.originOf(replaced.threadId, replaced.event, messageId)
  async function open(): Promise<void> {
    // The runs stop first, so that the fork learns of every write that they began.
    await stopRuns(runtime, replaced.threadId, message)
    await withdrawRequests(runtime, rootId, tree, replaced, message.by)
    const before = replaced.beganRun ? replaced.event.runId : replaced.event.seq
    await forkThread(runtime.deps, replaced.threadId, { before }, threadId).catch(async (error: unknown) => {
      // The same request, in another tab or before a crash, may have made it.
      if (!(await journal.thread(threadId))) throw error
    })
    const createdAt = clock.now()
    if (branches.length === 0) await journal.addBranch({ id: rootId, rootId, rank: 1, createdAt })
    await journal.addBranch({ id: threadId, rootId, origin, rank: 0, createdAt })
    if (await journal.thread(rootId)) return
    // The conversation was deleted before this branch was listed in it.
    await journal.delete(threadId)
    throw unknownThread(rootId)
  }
  return { threadId, leaves: replaced.threadId, open, isNew: true }
}

/** As after an interruption, nobody can approve a call that the user has taken back, and long-running calls go on. */
function stopRuns(
  runtime: Runtime,
  threadId: string,
  { onBusy, by }: Pick<MessageInput, 'onBusy' | 'by'>,
): Promise<void> {
  return runtime.use(threadId, async (thread) => {
    await thread.write(
      (state) => {
        const runs = unfinishedRoots(state)
        if (runs.length > 0 && onBusy === 'reject')
          throw new ToolyardError('busy', `Thread "${threadId}" is busy with another run.`)
        return endRoots(state, runs, { status: 'cancelled', by })
      },
      { sync: true },
    )
  })
}

/** Withdraws the background approvals that were requested after the replaced message, on every branch that has it. */
async function withdrawRequests(
  runtime: Runtime,
  rootId: string,
  tree: BranchTree,
  { threadId, event: { seq } }: FoundMessage,
  by: string | undefined,
): Promise<void> {
  const waiting = new Set<string>()
  let cursor: string | undefined
  do {
    const page = await runtime.deps.journal.calls({ threadId: rootId, withBranches: true, pending: true, cursor })
    for (const row of page.items) waiting.add(row.threadId)
    cursor = page.nextCursor
  } while (cursor)
  for (const branch of waiting) {
    if (branch !== threadId && tree.lastSharedSeq(branch, threadId) < seq) continue
    await runtime.use(branch, (thread) =>
      thread.write(
        (state) =>
          openCalls(state)
            .filter((call) => isBackgroundApproval(call) && call.seq > seq)
            .flatMap((call) => withdrawRequest(state, call, by)),
        { sync: true },
      ),
    )
  }
}
