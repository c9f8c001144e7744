import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { wireFileOf } from '../../src/models/wire.js'
import { toFilePart } from '../../src/support/files.js'
import { seeded } from './properties.js'

const hex = (digits: string) => Buffer.from(digits, 'hex')
const PNG = hex('89504e470d0a1a0a0000000d49484452')
const ZIP = hex('504b0304140000000800000021000000')
const WAV = Buffer.from('RIFF\x24\0\0\0WAVEfmt \x10\0\0\0')
const M4A = Buffer.from('\0\0\0\x20ftypM4A \0\0\0\0')
const NOISE = hex('c801ff02fe03fd04fc05fb06fa07f908f8')
const GBK = hex('b1b1bea92c310a')
const DOCX = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document'

const textOf = (file: object) => wireFileOf(toFilePart(file, 'file')).text

describe('the type of a file', () => {
  test.each([
    [PNG, 'image/jpeg', undefined, 'image/png'],
    [PNG, 'text/plain; charset=utf-8', 'a.txt', 'image/png'],
    [PNG, 'application/octet-stream', 'a.jpg', 'image/png'],
    [WAV, 'audio/mpeg', undefined, 'audio/wav'],
    [M4A, 'audio/mp4', undefined, 'audio/mp4'],
    [ZIP, DOCX, undefined, DOCX],
    [ZIP, undefined, 'a.docx', DOCX],
    [ZIP, 'application/pdf', 'a.docx', DOCX],
    [ZIP, 'application/epub+zip', undefined, 'application/epub+zip'],
    [ZIP, 'text/csv', undefined, 'application/zip'],
    [NOISE, 'text/plain', undefined, 'application/octet-stream'],
    [NOISE, undefined, undefined, 'application/octet-stream'],
    [hex('fffe00000100fe00'), undefined, undefined, 'application/octet-stream'],
    [GBK, 'application/vnd.ms-excel', 'a.csv', 'text/csv'],
    ['%PDF-1.4\n1 0 obj', 'text/plain', undefined, 'application/pdf'],
    ['BMI,weight\n22,70', undefined, 'a.csv', 'text/csv'],
    ['MZ is a make of motorcycle', undefined, undefined, 'text/plain'],
    ['GIF89a is a format', undefined, undefined, 'text/plain'],
    ['Get free samples', 'text/markdown', undefined, 'text/markdown'],
    ['<html>Not found</html>', 'image/png', undefined, 'text/plain'],
    ['let a', undefined, 'a.ts', 'text/plain'],
  ])('%# %s labelled %s and named %s is %s', (content, mediaType, name, expected) => {
    expect(toFilePart({ data: Buffer.from(content as string), mediaType, name }, 'file').mediaType).toBe(expected)
  })

  test('follows from the name or the address of a URL', () => {
    expect(toFilePart({ url: 'https://a.test/b.pdf?x=1' }, 'file').mediaType).toBe('application/pdf')
    expect(toFilePart({ url: 'https://a.test/b', name: 'c.png' }, 'file').mediaType).toBe('image/png')
    expect(() => toFilePart({ url: 'https://a.test/b' }, 'file')).toThrow('mediaType must be given')
  })

  test('is corrected in a file that was stored with a wrong label', () => {
    const data = PNG.toString('base64')
    expect(wireFileOf({ type: 'file', mediaType: 'image/jpeg', data })).toMatchObject({ mediaType: 'image/png', data })
    for (const mediaType of ['image/*', 'application/octet-stream']) {
      expect(wireFileOf({ type: 'file', mediaType, data }).mediaType).toBe('image/png')
    }
  })
})

describe('the text of a file', () => {
  test.each([
    [{ data: GBK, mediaType: 'text/csv; charset=GBK' }, '北京,1\n'],
    [{ data: GBK.toString('base64'), mediaType: 'text/csv;charset="gb2312"' }, '北京,1\n'],
    [{ data: hex('a4a4a4e5'), mediaType: 'text/plain; charset=big5' }, '中文'],
    [{ data: hex('93fa967b'), mediaType: 'application/octet-stream; charset=Shift_JIS' }, '日本'],
    [{ data: Buffer.from('中文', 'utf16le'), mediaType: 'text/plain; charset=utf-16' }, '中文'],
    [{ data: hex('feff4e2d6587'), mediaType: 'text/plain; charset=gbk' }, '中文'],
    [{ data: Buffer.from('中文'), mediaType: 'text/plain; charset=utf-8-sig' }, '中文'],
    [{ url: 'data:text/csv;charset=gbk;base64,sbG+qQ==', mediaType: 'text/csv' }, '北京'],
    [{ data: 'data:text/plain;charset=gbk,%B1%B1%BE%A9 1' }, '北京 1'],
    [{ data: 'data:,100%25 中' }, '100% 中'],
    [{ data: '北京', mediaType: 'text/csv; charset=gbk' }, '北京'],
    [{ data: Buffer.from('echo hi'), mediaType: 'application/x-sh' }, 'echo hi'],
  ])('%# is read in its charset', (file, text) => {
    expect(textOf(file)).toBe(text)
  })

  test('comes with a warning if it is not in its charset', () => {
    expect(textOf({ data: GBK, name: 'a.csv' })).toMatch(/^\[Some of this text could not be read as utf-8/)
  })

  test.each([
    'hello',
    'test',
    'Hello World',
    'name\nAnn\nBob\n',
    'a,b\n1,2',
    '2024',
    'a=b',
    'x = 1',
    'TODO',
    'password',
    'OK',
    'No',
    'PASS1',
    'a2b',
    'Sunday',
    'bean',
  ])('%j is not taken for base64', (data) => {
    expect(textOf({ data, mediaType: 'text/plain' })).toBe(data)
    expect(textOf({ data, name: 'a.txt' })).toBe(data)
  })

  test('is still read from base64, wrapped or not', () => {
    const holds = (text: string, wrap: boolean) => {
      const data = Buffer.from(text).toString('base64')
      expect(textOf({ data: wrap ? data.replace(/.{76}/g, '$&\r\n') : data, mediaType: 'text/plain' })).toBe(text)
    }
    fc.assert(fc.property(fc.string({ unit: 'grapheme', size: 'medium' }), fc.boolean(), holds), seeded(300))
  })

  test('is refused where an image was promised', () => {
    expect(() => toFilePart({ type: 'image', data: './photo.png' }, 'file')).toThrow('not base64')
  })
})
