/** Safari ends a composition before it reports the Enter that ended it, but gives that key this code. */
const COMPOSING_KEY = 229

/** The key belongs to an input method, such as one for Chinese. */
export const isComposing = (event: KeyboardEvent): boolean => event.isComposing || event.keyCode === COMPOSING_KEY

export const newMessageId = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-')
