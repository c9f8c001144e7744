import { stemmer } from 'stemmer'

/** Scripts that are written without spaces, or with particles joined to their words. */
const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}'
const RUNS = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, 'gu')
const CAMEL_BOUNDARY = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u
const LONGEST_WORD = 64

const STOP_WORDS = new Set(
  `a about also am an and any are as at be been being but by can could d did do does for from had has have he her here
  him his how i if in into is it its just like ll m me might my of on or our please re s shall she should so some such
  t than that the their them then there these they this those to ve very was we were what when where which while who
  whom why will with would you your 的 了 是 在 我 你 他 她 它 们 吗 呢 吧 啊 和 与 这 那 请 个 什 么`.split(/\s+/),
)

/** What a text is searched by: the stems of its words, and each character and pair of characters in Chinese. */
export function termsOf(text: string): string[] {
  const terms: string[] = []
  for (const [run, unspaced] of text.normalize('NFKC').matchAll(RUNS)) {
    if (unspaced) addCharacters(run, terms)
    else addWord(run.slice(0, LONGEST_WORD), terms)
  }
  return terms
}

/** The distinct terms of a query. Stop words are left out, unless it has nothing else. */
export function queryTermsOf(query: string): string[] {
  const terms = [...new Set(termsOf(query))]
  const significant = terms.filter((term) => !STOP_WORDS.has(term))
  return significant.length > 0 ? significant : terms
}

function addCharacters(run: string, terms: string[]): void {
  let previous: string | undefined
  for (const character of run) {
    terms.push(character)
    if (previous) terms.push(previous + character)
    previous = character
  }
}

/** Splits camelCase and also joins adjacent parts, so `newGitHubIssue` is found by `github` as well as by `issue`. */
function addWord(word: string, terms: string[]): void {
  const parts = word.split(CAMEL_BOUNDARY)
  const pairs = parts.slice(1).map((part, at) => parts[at] + part)
  for (const part of [...parts, ...pairs]) {
    const plain = part
      .toLowerCase()
      .normalize('NFD')
      .replace(/[\u0300-\u036f]/g, '')
    if (plain) terms.push(STOP_WORDS.has(plain) ? plain : stemmer(plain))
  }
}
