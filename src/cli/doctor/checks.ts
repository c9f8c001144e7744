import type { ErrorCode, Failure } from '../../core/errors.js'

export interface Check {
  readonly name: string
  readonly status: 'ok' | 'warning' | 'failed'
  readonly detail: string
  readonly code?: ErrorCode
  readonly fix?: string
}

export interface Section {
  readonly subject: string
  readonly checks: readonly Check[]
}

export const TRY_TEXT = "If the model has no function calling, set toolProtocol: 'text' in its settings."
const FIXES: Partial<Record<ErrorCode, string>> = {
  'invalid-option': 'Correct what the message names, in the config or the environment.',
  'missing-package': 'Run the install line in the message.',
  auth: "Check model.apiKey or the provider's key variable, and that the key is for this address and model.",
  quota: 'Add credit to the account, or raise its spending limit.',
  'rate-limit': "Wait and try again, raise the account's rate limit, or list a fallback model.",
  'context-length': "Even a short request does not fit. Lower maxOutputTokens, or raise the server's context size.",
  filtered: "The provider's content filter stopped a harmless request. Check the filter's settings.",
  unavailable: 'Check model.baseURL, that the server is running, and HTTPS_PROXY and NO_PROXY.',
  timeout: 'The server was too slow. A local model may still be loading, so try again.',
  'bad-request': `Check the model's name, the path in baseURL and providerOptions. ${TRY_TEXT}`,
  'bad-reply': "Check that baseURL is the provider's API and not a web page, and try stream: false.",
  'too-large': 'The model did not stop writing. Set maxOutputTokens, and check its chat template.',
  'max-steps': 'The model kept calling the tool and never answered. Check its chat template, or use another model.',
  'toolset-failed': 'Check its command, address or document. With optional: true, runs go on without it.',
  'store-unavailable': 'Check that the database is running and its URL is right, or that the folder is writable.',
  'store-full': "Free some space on the store's disk.",
  'store-invalid': 'Point store at a new file or a Toolyard database.',
  'store-too-new': 'A newer Toolyard wrote this store. Upgrade the package.',
}

export function passed(name: string, detail: string): Check {
  return { name, status: 'ok', detail }
}

export function warning(name: string, detail: string, fix: string): Check {
  return { name, status: 'warning', detail, fix }
}

export function failed(name: string, { code, message }: Failure): Check {
  return { name, status: 'failed', detail: message, code, fix: FIXES[code] ?? 'See the message for the cause.' }
}
