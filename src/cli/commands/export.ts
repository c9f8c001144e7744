import { writeFileSync } from 'node:fs'
import { exportThread } from '../../runtime/replay/export.js'
import type { Flags } from '../flags.js'
import { printJson, warn } from '../output.js'
import { withStore } from '../with-store.js'

interface ExportFlags extends Flags {
  readonly output?: string
  readonly mask?: readonly string[]
}

export function exportRecording(id: string, flags: ExportFlags): Promise<void> {
  const mask = flags.mask?.flatMap((fields) => fields.match(/[^\s,]+/g) ?? [])
  return withStore(flags, async ({ journal }) => {
    const recording = await exportThread(journal, id, { mask })
    for (const [field, count] of Object.entries(recording.masked ?? {}))
      if (count === 0) warn(`No field is named "${field}", so nothing was masked for it.`)
    if (flags.output === undefined) printJson(recording)
    else writeFileSync(flags.output, `${JSON.stringify(recording, null, 2)}\n`)
  })
}
