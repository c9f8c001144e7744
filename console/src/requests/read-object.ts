import { ApiError } from 'toolyard/client'
import { t } from '../i18n'
import { isRecord } from '../is-record'

/** Reads the JSON object typed into a field. A mistake is refused as the server would refuse it, so the field is marked. */
export function readObject(field: string, text: string): Record<string, unknown> {
  let message = t('common.notObject')
  try {
    const value: unknown = JSON.parse(text.trim() || '{}')
    if (isRecord(value)) return value
  } catch (error) {
    message += ` ${(error as Error).message}`
  }
  throw new ApiError(422, 'invalid-input', message, [{ path: field, message }])
}
