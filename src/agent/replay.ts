import { DEFAULTS } from '../core/limits.js'
import { resolveModel } from '../models/resolve.js'
import type { Dependencies } from '../runtime/dependencies.js'
import { type ReplayResult, replayRecording } from '../runtime/replay/replay.js'
import { checkRecording } from '../schema/recording.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { Semaphore } from '../support/semaphore.js'
import type { ReplayOptions } from './types.js'

const RULES: Rules<ReplayOptions> = {
  model: is.either(is.text, is.record),
  compare: is.function,
  concurrency: is.positive,
  signal: is.record,
}

export function replay(deps: Dependencies, recording: unknown, options: ReplayOptions): Promise<ReplayResult> {
  checkOptions(options, RULES)
  const { compare, signal, concurrency = DEFAULTS.replayConcurrency } = options
  const model = options.model === undefined ? undefined : resolveModel(options.model)
  if (model) deps.resources.hold({ models: [model], toolsets: [] })
  return replayRecording(deps, checkRecording(recording), {
    model,
    compare,
    signal,
    permits: new Semaphore(concurrency),
  })
}
