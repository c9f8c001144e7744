import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { parseEnvFile } from '../../src/support/env-file.js'
import { importFile } from '../../src/support/import-file.js'
import { parseJsonc } from '../../src/support/jsonc.js'
import { readText } from '../../src/support/text-files.js'
import { anyJson, nested, seeded, soupOf } from './properties.js'

function saved(name: string, content: string | Buffer) {
  const folder = mkdtempSync(join(tmpdir(), 'toolyard-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, name), content)
  return join(folder, name)
}

test('any JSON is read as written, with comments and trailing commas too', () => {
  const holds = (value: unknown, aside: string) => {
    const text = JSON.stringify([value], null, 1)
    const loose = text.replace(/([^[{])(\n *[\]}])/g, '$1,$2').replaceAll('\n', `${aside}\n`)
    expect(JSON.stringify(parseJsonc(loose))).toBe(JSON.stringify([value]))
  }
  fc.assert(fc.property(anyJson, fc.constantFrom('', ' // "a', '/* ] " \n // */', '\u00a0'), holds), seeded(300))
})

test('other text is read as JSON.parse reads it, or refused with its place', () => {
  const scraps = ['{', '}', '[', ']', '"a"', '"', '\\', ':', '1,2', '0', '-', '.', 'e', 'null', ' ', '\n', '🙂']
  const holds = (text: string) => {
    let expected: unknown
    try {
      expected = JSON.parse(text)
    } catch {
      expect(() => parseJsonc(text)).toThrow(/at line \d+, column \d+|empty/)
      return
    }
    if (!text.includes('e')) expect(parseJsonc(text)).toEqual(expected)
  }
  fc.assert(fc.property(soupOf(scraps, 6), holds), seeded(1000))
})

test.each([
  ['{\n "key": sk-secret\n}', 'line 2, column 9. Expected a value'],
  ['{\n "a": "sk-secret"\n "b": 2\n}', 'line 3, column 2. Expected a comma or }'],
  ['{"a": 1,\n"a": 2}', 'line 2, column 1. The key "a" is given twice'],
  ['{"path": "C:\\secret"}', 'column 10. A string must close on its line. Write a backslash as \\\\'],
  ['{"id": 1234567890123456789}', 'Put it in quotes'],
  ['[1e999]', 'too large'],
  ['[,]', 'Expected a value'],
  ['{"a": [1', 'It ends too soon'],
  ['{} /* so', 'never closes'],
  [' // nothing', 'it is empty'],
])('%j is refused, and no value is quoted', (text, message) => {
  expect(() => parseJsonc(text)).toThrow(message)
  expect(() => parseJsonc(text)).not.toThrow('secret')
})

test('very deep JSON is refused, and a large number that was exported reads back', () => {
  expect(() => parseJsonc(nested(50_000))).toThrow('deeper than 256')
  expect(parseJsonc(JSON.stringify([2 ** 63, 1e300]))).toEqual([2 ** 63, 1e300])
})

test.each(['latin1', 'utf16le'] as const)('a file in %s with no mark is refused, not garbled', (encoding) => {
  const text = encoding === 'latin1' ? 'café' : 'tea'
  expect(() => readText(saved('a.json', Buffer.from(text, encoding)))).toThrow('Save it as UTF-8')
})

test.each([
  ['a.TS', 'const word: string = "café"\nexport default word', 'utf8'],
  ['b.ts', '\ufeffexport default "café" as string', 'utf16le'],
  ['c.mjs', '\ufeffexport default "café"', 'utf16le'],
] as const)('the module %s loads', async (name, source, encoding) => {
  expect((await importFile(saved(name, Buffer.from(source, encoding)))).default).toBe('café')
})

test.each([
  ['  # a\n; b\n// c\nPASSED_ON\n\n  A = 1 # d\nB=', { A: '1', B: '' }],
  ['export A=\nset B=a#b=c\nC= # none', { A: '', B: 'a#b=c', C: '' }],
  ['A="one\n# two\n  k=v" # three\nB=\'\\n\'', { A: 'one\n# two\n  k=v', B: '\\n' }],
  ['A="{\\"a\\":1}\\n"\nB="C:\\dir\\"\nC="x"', { A: '{"a":1}\n', B: 'C:\\dir\\', C: 'x' }],
])('the .env file %j is read', (text, variables) => {
  expect(Object.fromEntries(parseEnvFile(text))).toEqual(variables)
})

test.each([
  ['A=1\nmy secret keys\nB=2', 'line 2 must be NAME=value'],
  ['A: secret', 'line 1 must be NAME=value'],
  ['\nA="secret\nB="2"', 'line 2 opens a quote'],
])('the .env file %j is refused by line', (text, message) => {
  expect(() => parseEnvFile(text)).toThrow(message)
  expect(() => parseEnvFile(text)).not.toThrow('secret')
})
