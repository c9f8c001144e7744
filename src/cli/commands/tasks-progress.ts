import type { Task } from '../../agent/types.js'
import { asText, isRecord, type Json } from '../../core/json.js'
import type { Agent, Envelope } from '../../index.js'
import type { Flags } from '../flags.js'
import { answer, CLEAR_LINE, progressBar } from '../output.js'
import { oneLine, terminal } from '../terminal.js'

/** Shows progress on standard error, which leaves standard output to the result. A terminal redraws one line. */
export async function followTask(agent: Agent, id: string, { silent = false } = {}): Promise<Task> {
  const { stderr } = process
  let last: Task | undefined
  let shown: string | undefined
  if (!silent) stderr.write(`Task ${id}\n`)
  for await (last of agent.tasks.watch(id)) {
    const line = `${last.status}  ${describeProgress(last)}`.trimEnd()
    if (silent || line === shown) continue
    shown = line
    stderr.write(stderr.isTTY ? CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1) : `${line}\n`)
  }
  if (!silent && stderr.isTTY) stderr.write('\n')
  return last as Task
}

export function describeProgress({ progress, waitingFor, envelope }: Task): string {
  if (waitingFor) return `waits for its ${waitingFor}`
  if (envelope || progress === undefined) return ''
  const share = shareOf(progress)
  if (share === undefined) return oneLine(asText(progress), 60)
  const words = isRecord(progress) ? Object.values(progress).filter((value) => typeof value === 'string') : []
  return `${progressBar(share)} ${oneLine(words.join(' '), 40)}`.trimEnd()
}

/** A failure goes to standard error, with exit code 1. */
export function printOutcome(
  flags: Flags,
  envelope: Pick<Envelope, 'ok' | 'message' | 'data'> & { code: string },
): void {
  const { ok, code, message, data } = envelope
  if (!ok) process.exitCode = 1
  answer(flags, envelope, () => {
    terminal.endLine()
    if (ok) terminal.line(typeof data === 'string' ? data : JSON.stringify(data, null, 2))
    else process.stderr.write(`${code}: ${oneLine(message)}\n`)
  })
}

/** Progress has no fixed shape. These are the usual ones: a fraction, a percentage, or so many of a total. */
function shareOf(progress: Json): number | undefined {
  const fields: Record<string, unknown> = isRecord(progress) ? progress : { progress }
  const { percent, total } = fields
  const done = fields.progress ?? fields.done
  let share = Number.NaN
  if (typeof percent === 'number') share = percent / 100
  else if (typeof done === 'number') share = done / (typeof total === 'number' ? total : done > 1 ? 100 : 1)
  return share >= 0 && share <= 1 ? share : undefined
}
