// The branches of a conversation are a tree. The children of a branch that replace one message are that message's versions.
import type { Branch, BranchOrigin } from '../../core/store/branches.js'

/** A message that has several versions. */
export interface Versions {
  /** Of the version that is on the branch in question. */
  readonly messageId: string
  /** For each version, oldest first, the branch that last showed it. */
  readonly branches: string[]
  /** Which of them is on the branch in question, counted from 0. */
  readonly index: number
}

export class BranchTree {
  readonly #byId: ReadonlyMap<string, Branch>

  /** Oldest first. */
  constructor(branches: readonly Branch[]) {
    this.#byId = new Map(branches.map((branch) => [branch.id, branch]))
  }

  /** Where a new version of a message belongs, given a branch that has the message and the `seq` of its event. */
  originOf(branchId: string, replaced: { messageId: string; seq: number }, messageId: string): BranchOrigin {
    let parentId = branchId
    for (const { origin } of this.#pathOf(branchId)) {
      if (!origin) break
      const isInherited = replaced.seq <= origin.seq
      if (!isInherited && replaced.messageId === origin.messageId) return { ...origin, messageId }
      if (!isInherited) break
      parentId = origin.parentId
    }
    return { parentId, seq: replaced.seq - 1, replaces: replaced.messageId, messageId }
  }

  /** The two branches have the same events up to this one. */
  lastSharedSeq(oneId: string, otherId: string): number {
    const [one, other] = [this.#pathOf(oneId), this.#pathOf(otherId)]
    if (!one.some((branch) => other.includes(branch))) return 0
    const apart = [...one, ...other].filter((branch) => one.includes(branch) !== other.includes(branch))
    return Math.min(...apart.map(({ origin }) => origin?.seq ?? 0))
  }

  /** The messages of a branch that have other versions, in the order of the conversation. */
  versionsOn(branchId: string): Versions[] {
    const points = this.#points()
    const found: Versions[] = []
    let child: Branch | undefined
    for (const parent of this.#pathOf(branchId)) {
      const here = points.get(parent.id) ?? []
      let original = parent
      for (const { seq, replaces, versions } of here) {
        const latest = versions.map(({ latest }) => latest)
        if (seq <= (child?.origin?.seq ?? Infinity)) {
          const index = versions.findIndex(({ branch }) => branch === child) + 1
          const messageId = (index > 0 && child?.origin?.messageId) || replaces
          found.unshift({ messageId, branches: [original, ...latest].map(({ id }) => id), index })
        }
        // The branches that leave at this message still have the first version of every earlier one.
        original = latest.reduce(later, original)
      }
      child = parent
    }
    return found
  }

  /** The messages of each branch that were replaced, the last one first. */
  #points(): Map<string, Point[]> {
    const points = new Map<string, Point[]>()
    // Children are newer than their parents, so a branch's own points are complete when its turn comes.
    for (const branch of [...this.#byId.values()].reverse()) {
      const own = points.get(branch.id)?.sort((a, b) => b.seq - a.seq) ?? []
      if (!branch.origin) continue
      const latest = own.flatMap(({ versions }) => versions.map((version) => version.latest)).reduce(later, branch)
      const { parentId, seq, replaces } = branch.origin
      const beside = points.get(parentId) ?? []
      const point = beside.find((other) => other.seq === seq)
      if (point) point.versions.unshift({ branch, latest })
      else points.set(parentId, [...beside, { seq, replaces, versions: [{ branch, latest }] }])
    }
    return points
  }

  /** The branch, its parent, and so on up to the root. */
  #pathOf(id: string): Branch[] {
    const path: Branch[] = []
    for (let branch = this.#byId.get(id); branch; branch = branch.origin && this.#byId.get(branch.origin.parentId))
      path.push(branch)
    return path
  }
}

interface Point extends Pick<BranchOrigin, 'seq' | 'replaces'> {
  /** `latest` is the branch, or the one below it, that was selected last. */
  readonly versions: { readonly branch: Branch; readonly latest: Branch }[]
}

const later = (one: Branch, other: Branch): Branch => (other.rank > one.rank ? other : one)
