// Keeps the details of a failure from tools, and so from the model.
import { withoutDetails } from '../core/conceal.js'
import { ToolyardError } from '../core/errors.js'
import type { Dependencies } from '../runtime/dependencies.js'

/**
 * A tool's result is stored, and a model may repeat it, so it cannot be redacted later. Tools therefore never get the
 * details of a failure. Only `report` does.
 */
export function concealer(report: ((error: unknown) => void) | undefined): Dependencies['conceal'] {
  return (failure) => {
    const plain = withoutDetails(failure)
    if (plain.message !== failure.message) report?.(new ToolyardError(failure.code, failure.message))
    return plain
  }
}

/** The profile of a run that a page began. */
export const FROM_PAGE = { fromPage: true }

/** A program's own runs keep their details. */
export function pageConcealer(report: (error: unknown) => void): Dependencies['conceal'] {
  const conceal = concealer(report)
  return (failure, caller) => (caller?.profile?.fromPage ? conceal(failure, caller) : failure)
}
