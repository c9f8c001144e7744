import { format } from '@cfworker/json-schema'

const LETTER = String.raw`a-z\u{a1}-\u{ffff}`
const LABEL = `[${LETTER}0-9]+(?:-[${LETTER}0-9]+)*`
const PRIVATE = String.raw`(?:10|127|169\.254|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.`
const ADDRESS = String.raw`(?!${PRIVATE})(?:[1-9]\d?|1\d\d|2[01]\d|22[0-3])(?:\.(?:1?\d{1,2}|2[0-4]\d|25[0-5])){2}\.(?:[1-9]\d?|1\d\d|2[0-4]\d|25[0-4])`
const PUBLIC_URL = new RegExp(
  String.raw`^(?=\S+$)(?:https?|ftp)://(?:\S+@)?(?:${ADDRESS}|(?:${LABEL}\.)+[${LETTER}]{2,})(?::\d{2,5})?(?:/|$)`,
  'iu',
)

/** The library's own test for `url` accepts the same texts, but takes minutes to refuse one of 40 characters. */
export const FORMATS: Readonly<Record<string, (text: string) => boolean>> = {
  ...format,
  url: (text) => PUBLIC_URL.test(text),
}
