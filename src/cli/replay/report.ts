// What a replay prints. Each result is printed as it comes, and only the totals are kept.
import { diffLines } from 'diff'
import { canonical } from '../../core/json.js'
import type { RecordedReply } from '../../core/recording.js'
import { addUsage, formatCost, NO_USAGE, publicUsage, type Usage } from '../../core/usage.js'
import type { ReplayedStep, ReplayResult } from '../../runtime/replay/replay.js'
import { CLEAR_LINE, printTable, progressBar } from '../output.js'
import { oneLine, terminal } from '../terminal.js'

const LINE_LENGTH = 300
/** Beyond this many changed lines, the two replies are shown whole, one after the other. */
const MOST_EDITS = 2000

class Total {
  steps = 0
  agreed = 0
  invalidCalls = 0
  failed = 0
  elapsedMs = 0
  usage: Usage = NO_USAGE

  constructor(readonly model: string) {}

  add({ steps, differences, usage }: ReplayResult): void {
    this.steps += steps.length
    this.agreed += steps.length - differences.length
    this.usage = addUsage(this.usage, usage)
    for (const { invalidCalls, error, elapsedMs } of steps) {
      this.invalidCalls += invalidCalls
      this.failed += error ? 1 : 0
      this.elapsedMs += elapsedMs
    }
  }
}

export class Report {
  readonly #totals: readonly Total[]
  readonly #json: boolean
  readonly #count: number
  #done = 0
  #printed = 0
  #unread = 0

  constructor(models: readonly string[], count: number, json: boolean) {
    this.#totals = models.map((model) => new Total(model))
    this.#count = count
    this.#json = json
    this.#drawProgress()
  }

  /** `results` has one for each model. */
  add(recording: string, results: readonly ReplayResult[]): void {
    this.#clearProgress()
    for (const [at, result] of results.entries()) {
      const total = this.#totals[at] as Total
      const { same, differences } = result
      total.add(result)
      if (this.#json) this.#printItem({ recording, model: total.model, same, differences })
      else for (const difference of differences) printDifference(`${recording} · ${total.model}`, difference)
    }
    this.#advance()
  }

  addFault(recording: string, error: string): void {
    this.#clearProgress()
    this.#unread++
    if (this.#json) this.#printItem({ recording, same: false, error })
    process.stderr.write(`error: ${oneLine(`${recording}: ${error}`)}\n`)
    this.#advance()
  }

  /** Prints the totals, and says whether all was the same. A replay that was cut short never is. */
  end(): boolean {
    this.#clearProgress()
    const isWhole = this.#done === this.#count && this.#unread === 0
    const same = isWhole && this.#totals.every(({ steps, agreed }) => steps === agreed)
    if (this.#json) {
      const models = this.#totals.map((total) => ({ ...total, usage: publicUsage(total.usage) }))
      terminal.line(`${this.#printed ? '' : '{"results":['}],"models":${JSON.stringify(models)},"same":${same}}`)
    } else if (this.#done > this.#unread) {
      printTable([
        ['MODEL', 'AGREEMENT', 'INVALID CALLS', 'FAILED', 'TOKENS IN', 'TOKENS OUT', 'COST', 'TIME'],
        ...this.#totals.map(rowOf),
      ])
    }
    return same
  }

  #printItem(item: object): void {
    terminal.line(`${this.#printed++ === 0 ? '{"results":[' : ','}${JSON.stringify(item)}`)
  }

  #advance(): void {
    this.#done++
    this.#drawProgress()
  }

  #drawProgress(): void {
    if (process.stderr.isTTY)
      process.stderr.write(`${progressBar(this.#done / this.#count)} ${this.#done} of ${this.#count} recordings`)
  }

  #clearProgress(): void {
    if (process.stderr.isTTY) process.stderr.write(CLEAR_LINE)
  }
}

function rowOf({ model, steps, agreed, invalidCalls, failed, usage, elapsedMs }: Total): string[] {
  const agreement = steps === 0 ? '-' : `${Math.floor((100 * agreed) / steps)}% (${agreed}/${steps})`
  const counts = [invalidCalls, failed, usage.inputTokens, usage.outputTokens].map((count) =>
    count.toLocaleString('en-US'),
  )
  return [model, agreement, ...counts, formatCost(usage.cost), `${(elapsedMs / 1000).toFixed(1)} s`]
}

function printDifference(where: string, { step, recorded, replayed, error }: ReplayedStep): void {
  terminal.line(oneLine(`${where} · step ${step}`), 'bold')
  if (!replayed) terminal.line(`  It failed: [${error?.code}] ${oneLine(error?.message ?? '')}`, 'red')
  else {
    const [before, after] = [linesOf(recorded), linesOf(replayed)]
    const changes = diffLines(before, after, { maxEditLength: MOST_EDITS }) ?? [
      { value: before, removed: true, added: false },
      { value: after, removed: false, added: true },
    ]
    for (const { value, added, removed } of changes) {
      const [mark, style] = removed
        ? (['-', 'red'] as const)
        : added
          ? (['+', 'green'] as const)
          : ([' ', 'dim'] as const)
      for (const line of value.slice(0, -1).split('\n'))
        terminal.line(`${mark} ${added || removed ? line : line.slice(0, LINE_LENGTH)}`, style)
    }
  }
  terminal.line('')
}

/** Keys are sorted, so that only real changes show. */
function linesOf({ text, calls }: RecordedReply): string {
  const written = calls.map(
    ({ name, input, malformed }) =>
      `${name} ${malformed ? `(unreadable) ${malformed.text}` : JSON.stringify(JSON.parse(canonical(input)), null, 2)}`,
  )
  return `${[text && `says: ${text}`, ...written].filter(Boolean).join('\n') || '(nothing)'}\n`
}
