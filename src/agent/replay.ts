import { DEFAULTS } from '../core/limits.js'
import { resolveChoice } from '../models/choice.js'
import type { Dependencies } from '../runtime/dependencies.js'
import { type ReplayResult, replayRecording } from '../runtime/replay/replay.js'
import { checkRecording } from '../schema/recording.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { Semaphore } from '../support/semaphore.js'
import type { ReplayOptions } from './types.js'

const RULES: Rules<ReplayOptions> = {
  model: is.either(is.text, is.record, is.function),
  compare: is.function,
  concurrency: is.positive,
  signal: is.record,
}

export function replay(deps: Dependencies, recording: unknown, options: ReplayOptions): Promise<ReplayResult> {
  checkOptions(options, RULES)
  const { compare, signal, concurrency = DEFAULTS.replayConcurrency } = options
  const models = options.model === undefined ? undefined : resolveChoice(options.model)
  if (models) deps.resources.hold({ models, toolsets: [] })
  return replayRecording(deps, checkRecording(recording), {
    models,
    compare,
    signal,
    permits: new Semaphore(concurrency),
  })
}
