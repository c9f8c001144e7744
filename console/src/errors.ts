import { ApiError } from 'toolyard/client'
import { i18n, t } from './i18n'

interface Failure {
  readonly code: string
  readonly message: string
}

/** What the server reported, in the reader's language. */
export function describeFailure({ code, message }: Failure): string {
  return t(i18n.global.te(`errors.${code}`) ? `errors.${code}` : 'errors.other', { detail: message })
}

export function describeError(error: unknown): string {
  if (error instanceof ApiError) return describeFailure(error)
  return error instanceof Error ? error.message : String(error)
}
