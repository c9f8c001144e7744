import type { FileContent } from 'toolyard/client'
import { info } from './api'
import { t } from './i18n'

/** Base64 makes a file a third larger, and the rest of the request needs room too. */
const SHARE_OF_REQUEST = 0.7

/** Opens the browser's file picker, which only a click may do. It gives nothing if the picker is dismissed. */
export function pickFiles(options: { accept?: string; multiple?: boolean }): Promise<File[]> {
  const input = Object.assign(document.createElement('input'), { type: 'file' }, options)
  return new Promise((resolve) => {
    input.onchange = input.oncancel = () => resolve([...(input.files ?? [])])
    input.click()
  })
}

export function checkSize(files: readonly File[]): void {
  const most = (info.value?.limits.bodyBytes ?? Infinity) * SHARE_OF_REQUEST
  if (files.reduce((sum, { size }) => sum + size, 0) > most)
    throw new Error(t('chat.tooLarge', { megabytes: (most / 2 ** 20).toFixed(1) }))
}

export function contentOf(file: File): Promise<FileContent> {
  const reader = new FileReader()
  return new Promise((resolve, reject) => {
    reader.onload = () => {
      const [, data = ''] = String(reader.result).split(',')
      resolve({ type: 'file', name: file.name, mediaType: file.type || 'application/octet-stream', data })
    }
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(file)
  })
}
