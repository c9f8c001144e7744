// Large values are stored once, outside the events. Events and the folded state hold references to them.
import type { Json } from './json.js'

export type Path = readonly (string | number)[]

export interface ContentRef {
  /** Where the value belongs in the object that holds this reference. Until it is filled in, a preview is there. */
  readonly path: Path
  /** The SHA-256 of the value's JSON. */
  readonly hash: string
  /** The length of that JSON. */
  readonly size: number
}

/** An event, or a part of the state, from which large values may have been taken out. */
export interface Stored {
  /** @internal */
  readonly stored?: readonly ContentRef[]
}

/** Gives the same object with its large values put back. */
export type Fill = <Holder extends Stored>(holder: Holder) => Holder

/** For content that nobody will read, or that is not stored apart. */
export const keepPreviews: Fill = (holder) => holder

export function fillWith(read: (ref: ContentRef) => Json): Fill {
  return (holder) => {
    if (!holder.stored) return holder
    const { stored, ...rest } = holder
    return stored.reduce<unknown>((into, ref) => withValue(into, ref.path, read(ref)), rest) as typeof holder
  }
}

/** The references that `build` needs. It is run on the previews, and what it builds is thrown away. */
export function refsIn(build: (fill: Fill) => unknown): ContentRef[] {
  const refs: ContentRef[] = []
  build((holder) => {
    for (const ref of holder.stored ?? []) refs.push(ref)
    return holder
  })
  return refs
}

/** @internal The references under `from`, for an object that has the same value at `to`. */
export function refsAt({ stored = [] }: Stored, from: Path, to: Path = from): ContentRef[] {
  return stored
    .filter(({ path }) => from.every((key, at) => path[at] === key))
    .map((ref) => ({ ...ref, path: [...to, ...ref.path.slice(from.length)] }))
}

/** The field to spread into an object that holds these references. */
export function holding(refs: readonly ContentRef[]): Stored | undefined {
  return refs.length > 0 ? { stored: refs } : undefined
}

/** @internal */
export function storedSize({ stored = [] }: Stored): number {
  return stored.reduce((sum, { size }) => sum + size, 0)
}

/** A copy with `value` at the path. */
export function withValue(into: unknown, [key, ...rest]: Path, value: Json): unknown {
  if (key === undefined) return value
  const inner = withValue(Reflect.get(into as object, key), rest, value)
  return Array.isArray(into) ? into.with(key as number, inner) : { ...(into as object), [key]: inner }
}
