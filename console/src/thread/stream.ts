/** Text that is still arriving. `reach` is how far into the whole it has got, counting what was missed. */
export interface Stream {
  readonly text: string
  readonly reach: number
}

export function whole(text: string | undefined): Stream | undefined {
  return text ? { text, reach: text.length } : undefined
}

/** Offset 0 begins again. A repeat adds nothing, and a gap is marked until the stored text fills it. */
export function extend(stream: Stream | undefined, { offset, text }: { offset: number; text: string }): Stream {
  const { text: before = '', reach = 0 } = (offset > 0 && stream) || {}
  const added = offset > reach ? `… ${text}` : text.slice(reach - offset)
  return { text: before + added, reach: Math.max(reach, offset + text.length) }
}
