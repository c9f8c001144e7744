export function encoding(): typeof import('@exodus/bytes/encoding.js')
export function magicBytes(): typeof import('magic-bytes.js')
export function mime(): typeof import('mime').default
export function jsonc(): typeof import('jsonc-parser')
export function manifest(): unknown
export function prices(): typeof import('@pydantic/genai-prices')
export function lru(): typeof import('lru-cache')
export function openTelemetry(explain: (error: unknown) => unknown): unknown
