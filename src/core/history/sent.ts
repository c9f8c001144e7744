// A model request as the journal holds it: its difference from the run's history and from the request before it.

/** A value's JSON if that is short, or else the hash under which it is stored as content. */
export type Saved = string

export type Range = readonly [from: number, to: number]

/** Some messages of the history, or one message that the history does not have. */
export type Piece = Range | Saved

/** Pieces that the request before had too, by their positions there. */
export interface Repeat {
  readonly repeat: Range
}

export const SETUP_FIELDS = [
  'model',
  'settings',
  'instructions',
  'stepInstructions',
  'tools',
  'toolChoice',
  'outputSchema',
] as const

/**
 * All of a request but its messages. An empty string stands for no value. `stepInstructions` is the strategy's part of
 * `instructions`, which a replay needs.
 */
export type Setup = { readonly [Field in (typeof SETUP_FIELDS)[number]]?: Saved }

export interface Sent {
  readonly setup?: Setup
  /** Absent when the messages are exactly the history. */
  readonly pieces?: readonly Piece[]
}

/** How a request differs from the one before it. */
export interface SentChanges {
  /** @internal */
  readonly setup?: Setup
  /** @internal */
  readonly pieces?: readonly (Piece | Repeat)[]
}

/** Why a request was made, if it is not the first try at a run's next reply. */
export type Purpose = 'recovery' | 'summary' | 'tool'

export function isHash(saved: Saved): boolean {
  return !/^["[{]/.test(saved)
}

/** Whether the request asks for the run's next reply. Only such requests build on one another. */
export function isForTurn({ purpose }: { readonly purpose?: Purpose }): boolean {
  return purpose === undefined || purpose === 'recovery'
}

/** @internal */
export function sentAfter(before: Sent | undefined, { setup, pieces }: SentChanges): Sent | undefined {
  if (!setup && !pieces && !before?.pieces) return before
  return {
    setup: setup ? { ...before?.setup, ...setup } : before?.setup,
    pieces: pieces?.flatMap((piece) => (isRepeat(piece) ? (before?.pieces?.slice(...piece.repeat) ?? []) : [piece])),
  }
}

/** A hook changes the same old messages at every step. Naming them again each time would take quadratic room. */
export function withRepeats(pieces: readonly Piece[], before: readonly Piece[] = []): (Piece | Repeat)[] {
  const keys = before.map(String)
  const positions = new Map(keys.map((key, at) => [key, at]))
  const shortened: (Piece | Repeat)[] = []
  for (const piece of pieces) {
    const key = String(piece)
    const last = shortened.at(-1)
    const at = positions.get(key)
    if (last && isRepeat(last) && keys[last.repeat[1]] === key)
      shortened[shortened.length - 1] = { repeat: [last.repeat[0], last.repeat[1] + 1] }
    else shortened.push(at === undefined ? piece : { repeat: [at, at + 1] })
  }
  return shortened
}

function isRepeat(piece: Piece | Repeat): piece is Repeat {
  return typeof piece === 'object' && 'repeat' in piece
}
