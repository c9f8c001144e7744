/** A call's request for a permit. It is safe to repeat, and a repeat keeps its place in the queue. */
export interface PermitRequest {
  /** The limit's name, which must be fit for an id. */
  readonly name: string
  readonly most: number
  readonly id: string
  /** The permit ends with this lease at the latest. */
  readonly lease: { readonly threadId: string; readonly epoch: number }
  /** How long a permit still counts after its lease has ended. */
  readonly keepMs: number
  /** Whether to take lapsed leases from their holders, who can then write nothing more, and so free their permits. */
  readonly mayRevoke: boolean
}

/** A request for one of a user's runs or streams. */
export interface SlotRequest {
  readonly name: string
  readonly most: number
  readonly id: string
  /** It lapses after this time, unless it is renewed. */
  readonly forMs: number
  /** What the slot is for. */
  readonly subject?: string
  /** Subjects that count although they may have no slot. */
  readonly busy?: readonly string[]
  /** A subject that does not count. */
  readonly except?: string
}

export interface Reservation {
  readonly granted: number
  /** On the store's clock. It tells one window from the next. */
  readonly endsAt: number
  readonly endsInMs: number
}

/** Limits that count across every process on the store, and by the store's clock. */
export interface SharedLimits {
  /** Grants the permit if there is room for it and for all that asked before it. Otherwise it waits in the queue. */
  takePermit(request: PermitRequest): Promise<boolean>
  takeSlot(request: SlotRequest): Promise<boolean>
  /** Makes these permits or slots end in `ms`, whatever becomes of their leases. */
  keepPermits(ids: readonly string[], ms: number): Promise<void>
  /** Ends a permit, a slot or a place in the queue. */
  releasePermit(id: string): Promise<void>
  /** Takes up to `wanted` of the `most` in a window, which begins with its first reservation. */
  reserve(name: string, wanted: number, most: number, windowMs: number): Promise<Reservation>
  /** Gives one back, unless the window that ends at `endsAt` is over. */
  unreserve(name: string, endsAt: number): Promise<void>
}

/** How many count towards a quota, given the subject of each slot. */
export function countSlots(
  subjects: readonly (string | undefined)[],
  busy: readonly string[] = [],
  except?: string,
): number {
  const counted = new Set([except, ...subjects])
  const slots = subjects.filter((subject) => !except || subject !== except)
  return slots.length + busy.filter((subject) => !counted.has(subject)).length
}
