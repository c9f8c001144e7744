/** Slices text without splitting a surrogate pair. `end` is the offset of the next slice. */
export function sliceText(text: string, offset: number, length: number): { text: string; end: number } {
  const whole = (at: number): number => ((text.codePointAt(at - 1) ?? 0) > 0xffff ? at + 1 : at)
  const end = Math.min(whole(offset + length), text.length)
  return { text: text.slice(whole(offset), end), end }
}
