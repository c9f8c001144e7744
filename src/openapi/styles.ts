// Writes a value in each of OpenAPI's parameter styles.

import { isRecord, type Json } from '../core/json.js'
import type { Fields } from './document.js'

export interface Style {
  readonly style: string
  readonly explode: boolean
  readonly allowReserved?: boolean
  /** The parameter has `content` in JSON, and no style. */
  readonly asJson?: boolean
}

const SWAGGER_STYLES: Fields = { ssv: 'spaceDelimited', pipes: 'pipeDelimited', tsv: 'tabDelimited' }
const DELIMITERS: Fields = { spaceDelimited: ' ', pipeDelimited: '|', tabDelimited: '\t' }

export function styleOf(parameter: Fields, place: string, isSwagger = false, mediaType = ''): Style {
  const usual = place === 'query' || place === 'cookie' ? 'form' : 'simple'
  const { collectionFormat, allowReserved } = parameter
  if (isSwagger)
    return { style: `${SWAGGER_STYLES[`${collectionFormat}`] ?? usual}`, explode: collectionFormat === 'multi' }
  const { style = usual, explode = style === 'form' } = parameter
  const asJson = /json/i.test(mediaType)
  return { style: `${style}`, explode: explode === true, allowReserved: allowReserved === true, asJson }
}

/** For a path or a header. */
export function expand(name: string, value: Json, how: Style, encode: (text: string) => string): string {
  const { style, explode } = how
  if (style === 'matrix') {
    const pairs = pairsOf(name, value, how, encode)
    return pairs.map(([key, text]) => (text === '' ? `;${key}` : `;${key}=${text}`)).join('')
  }
  const items =
    explode && isRecord(value) && !how.asJson
      ? pairsOf(name, value, how, encode).map((pair) => pair.join('='))
      : itemsOf(value, how).map(encode)
  return style === 'label' ? `.${items.join(explode ? '.' : ',')}` : items.join(delimiterOf(how, encode))
}

/** For a query, a cookie or a form: names and values, both encoded. */
export function pairsOf(name: string, value: Json, how: Style, encode: (text: string) => string): [string, string][] {
  const pair = (key: string, item: unknown): [string, string] => [encode(key), encode(scalarOf(item))]
  if (how.asJson || typeof value !== 'object' || value === null) return [pair(name, itemsOf(value, how)[0])]
  if (how.style === 'deepObject') return flattened(name, value).map(([key, item]) => pair(key, item))
  if (!how.explode) return [[encode(name), itemsOf(value, how).map(encode).join(delimiterOf(how, encode))]]
  if (Array.isArray(value)) return value.map((item) => pair(name, item))
  return Object.entries(value).flatMap(([key, inner]) => [inner].flat().map((item) => pair(key, item)))
}

/** Even with `allowReserved`, the characters that would end the value or change its meaning are encoded. */
export function queryOf(name: string, value: Json, how: Style): string[] {
  const encode = (text: string): string =>
    how.allowReserved
      ? percentEncode(text).replace(/%(2[4CF]|3[AF]|40|5[BD])/g, (escaped) => decodeURIComponent(escaped))
      : percentEncode(text)
  return pairsOf(name, value, how, encode).map((pair) => pair.join('='))
}

/** Half a surrogate pair would make `encodeURIComponent` throw, so the text goes through UTF-8 first. */
export function percentEncode(text: string): string {
  return encodeURIComponent(Buffer.from(text).toString())
}

export function scalarOf(value: unknown): string {
  return typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value)
}

function itemsOf(value: Json, { asJson }: Style): string[] {
  if (asJson) return [JSON.stringify(value)]
  return (isRecord(value) ? Object.entries(value).flat() : Array.isArray(value) ? value : [value]).map(scalarOf)
}

function delimiterOf({ style }: Style, encode: (text: string) => string): string {
  return Object.hasOwn(DELIMITERS, style) ? encode(`${DELIMITERS[style]}`) : ','
}

/** The specification stops at one level. Deeper ones are written as the APIs that use them expect: `a[b][0]=c`. */
function flattened(name: string, value: unknown): [string, unknown][] {
  if (typeof value !== 'object' || value === null) return [[name, value]]
  return Object.entries(value).flatMap(([key, inner]) => flattened(`${name}[${key}]`, inner))
}
