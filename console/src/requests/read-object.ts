import { ApiError } from 'toolyard/client'
import { t } from '../i18n'
import { isRecord } from '../is-record'

/** Reads the JSON object typed into a field. A mistake is refused as the server would refuse it, so the field is marked. */
export function readObject(field: string, text: string): Record<string, unknown> {
  let message = t('common.notObject')
  try {
    let isExact = true
    const value: unknown = JSON.parse(text.trim() || '{}', (_, inner) => {
      // The server cannot tell that a number was rounded here. A number that reads back as it was typed is exact.
      if (typeof inner === 'number' && Math.abs(inner) > Number.MAX_SAFE_INTEGER && !text.includes(String(inner)))
        isExact = false
      return inner
    })
    if (!isExact) message = t('common.inexactNumber')
    else if (isRecord(value)) return value
  } catch (error) {
    message += ` ${(error as Error).message}`
  }
  throw new ApiError(422, 'invalid-input', message, [{ path: field, message }])
}
