// These take tens of milliseconds to load, so they load on first use. `require` does that for synchronous callers.
import { createRequire } from 'node:module'

const require = createRequire(import.meta.url)

function once<Module>(load: () => Module): () => Module {
  let module: Module | undefined
  return () => (module ??= load())
}

export const encoding = once<typeof import('@exodus/bytes/encoding.js')>(() => require('@exodus/bytes/encoding.js'))
export const jsonc = once<typeof import('jsonc-parser')>(() => require('jsonc-parser'))
export const magicBytes = once<typeof import('magic-bytes.js')>(() => require('magic-bytes.js'))
export const mime = once<typeof import('mime').default>(() => require('mime').default)
