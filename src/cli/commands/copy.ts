import { ToolyardError } from '../../core/errors.js'
import { type CopyProgress, copyStore } from '../../stores/copy/copy.js'
import { parseLocation, redactLocation } from '../../stores/location.js'
import { terminal } from '../terminal.js'

interface CopyFlags {
  readonly resume?: boolean
  readonly restart?: boolean
}

const PROGRESS_MS = 1000

export async function copy(from: string, to: string, { resume, restart }: CopyFlags): Promise<void> {
  const [source, target] = [placeOf(from), placeOf(to)]
  let begun = false
  let reportedAt = performance.now()

  function onProgress({ phase, table, rows, total }: CopyProgress): void {
    begun = true
    const tableCopied = phase === 'copying' && rows === total
    if (!tableCopied && performance.now() - reportedAt < PROGRESS_MS) return
    reportedAt = performance.now()
    process.stderr.write(`${phase}: ${table}, ${rows} of ${total} rows\n`)
  }

  try {
    const unfinished = resume ? 'resume' : restart ? 'restart' : undefined
    const rows = await copyStore(source, target, { unfinished, onProgress })
    terminal.line(
      `Copied ${rows} rows from ${redactLocation(source)} to ${redactLocation(target)}. Counts and digests match.`,
    )
  } catch (cause) {
    if (!begun || !(cause instanceof ToolyardError) || !['store-unavailable', 'store-full'].includes(cause.code))
      throw cause
    throw new ToolyardError(cause.code, `${cause.message}. To go on, repeat the copy with --resume.`, { cause })
  }
}

function placeOf(location: string): string {
  const place = parseLocation(location)
  if (!place) throw new ToolyardError('invalid-option', 'A store in memory cannot be copied, or copied to.')
  return place
}
