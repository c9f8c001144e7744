/**
 * One of the threads of a conversation in which a message was edited or answered again. The conversation keeps the id
 * of its first thread, the root. A thread that was never branched has no such record.
 */
export interface Branch {
  /** The thread's. */
  readonly id: string
  readonly rootId: string
  /** Absent for the root. */
  readonly origin?: BranchOrigin
  /** The current branch has the highest rank, the one before it the next highest. 0 until it is first selected. */
  readonly rank: number
  readonly createdAt: number
}

export interface BranchOrigin {
  /** The branch that has the first version of the message. */
  readonly parentId: string
  /** The two branches have the same events up to this one. */
  readonly seq: number
  /** The id of the message's first version, and the id of this branch's version. They may be the same. */
  readonly replaces: string
  readonly messageId: string
}

/** A branch's record is deleted with its thread. */
export interface Branches {
  /** Does nothing if the thread is gone, or is a branch already. */
  addBranch(branch: Branch): Promise<void>
  /** Makes it the current branch. False if the conversation has no such branch. */
  selectBranch(rootId: string, id: string): Promise<boolean>
  /** Oldest first. */
  branchesOf(rootId: string): Promise<Branch[]>
  /** The id of the current branch, for each of these roots that has branches. */
  currentBranches(rootIds: readonly string[]): Promise<Map<string, string>>
  /** The id of the root, for each of these threads that is a branch. */
  branchRoots(threadIds: readonly string[]): Promise<Map<string, string>>
}
