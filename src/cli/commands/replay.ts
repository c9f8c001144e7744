import { setMaxListeners } from 'node:events'
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { openStore } from '../../agent/store-handle.js'
import type { ModelChoice } from '../../core/context.js'
import { invalidInput, messageOf } from '../../core/errors.js'
import type { Recording } from '../../core/recording.js'
import type { Store } from '../../core/store/index.js'
import type { ThreadQuery } from '../../core/store/journal.js'
import { resolveModels } from '../../models/resolve.js'
import type { Dependencies } from '../../runtime/dependencies.js'
import { type Compare, replayRecording } from '../../runtime/replay/replay.js'
import { type Backend, openBackend } from '../../server/backend.js'
import { importFile } from '../../support/import-file.js'
import { Semaphore } from '../../support/semaphore.js'
import { unloadable } from '../../support/text-files.js'
import { chooseModel } from '../choose-model.js'
import { type Config, loadConfig, withPath } from '../config.js'
import type { Flags } from '../flags.js'
import { warn } from '../output.js'
import { Report } from '../replay/report.js'
import { fileSources, findThreads, type Source, threadSources } from '../replay/sources.js'
import { withStoreAt } from '../with-store.js'

const USUAL_THREADS = 20

interface ReplayFlags extends Flags, Omit<ThreadQuery, 'cursor'> {
  readonly thread?: readonly string[]
  readonly model?: readonly string[]
  readonly compare?: string
  readonly concurrency: number
}

export async function replay(paths: readonly string[], flags: ReplayFlags): Promise<void> {
  const { config: _, store: __, json, thread, model, compare, concurrency, limit, ...query } = flags
  const isQuery = limit !== undefined || Object.keys(query).length > 0
  if ([paths.length > 0, thread, isQuery].filter(Boolean).length > 1)
    throw invalidInput('Give files, or --thread, or flags that find threads, but only one of these.')
  const config = await loadConfig(flags)
  if (paths.length > 0) return replayAll(fileSources(paths), config, flags)
  await withStoreAt(config.options.store, async (store) => {
    const ids = thread ?? (await findThreads(store.journal, query, limit ?? USUAL_THREADS))
    await replayAll(threadSources(store.journal, ids), config, flags, store)
  })
}

async function replayAll(sources: readonly Source[], config: Config, flags: ReplayFlags, store?: Store): Promise<void> {
  if (sources.length === 0) throw invalidInput('There is nothing to replay: no file or thread was found.')
  const compare = flags.compare === undefined ? undefined : await loadCompare(resolve(flags.compare))
  if (!flags.model && config.modelNotice) process.stderr.write(`${config.modelNotice}\n`)
  const backend = await openAgents(config, store)
  try {
    const choices = flags.model?.map((name) => modelNamed(backend, name)) ?? [undefined]
    const own = backend.main.runtime.deps.definition.models
    const names = flags.model ?? ['choose' in own ? "each run's model" : own[0].id]
    const report = new Report(names, sources.length, flags.json === true)
    const permits = new Semaphore(flags.concurrency)
    const stopper = new AbortController()
    const { signal } = stopper
    setMaxListeners(0, signal)
    const queue = sources.values()

    async function work(): Promise<void> {
      for (const { name, read } of queue) {
        const recording = await read().catch((error: unknown) => report.addFault(name, messageOf(error)))
        if (!recording) continue
        const deps = agentFor(backend, recording)
        if (!deps) report.addFault(name, `The config has no agent "${recording.agent}".`)
        else
          report.add(
            name,
            await Promise.all(
              choices.map((models) => replayRecording(deps, recording, { models, compare, permits, signal })),
            ),
          )
      }
    }

    await Promise.all(Array.from({ length: flags.concurrency }, () => work().catch((error) => stopper.abort(error))))
    process.exitCode = report.end() ? 0 : 1
    signal.throwIfAborted()
  } finally {
    await backend.close()
  }
}

/** The agents get a store in memory, with a copy of the catalogue, so they neither take over work nor sync their code. */
async function openAgents(config: Config, real: Store | undefined): Promise<Backend> {
  const store = openStore()
  if (real) await store.connection.store.catalogue.save(0, await real.catalogue.since(0))
  const options = { ...config.options, store, queue: undefined, worker: true, telemetry: undefined, onError: warn }
  return withPath(config, () => openBackend(options, config.settings))
}

/** A config with one agent takes every recording, so that an agent can be renamed. */
function agentFor({ agents, main }: Backend, { agent }: Recording): Dependencies | undefined {
  return (agents.size === 1 ? main : agents.get(agent))?.runtime.deps
}

function modelNamed({ models }: Backend, name: string): ModelChoice {
  return models.get(name)?.models ?? resolveModels(chooseModel({ ...process.env, TOOLYARD_MODEL: name }).model)
}

async function loadCompare(path: string): Promise<Compare> {
  try {
    if (!existsSync(path)) throw new Error('there is no such file.')
    const { default: compare } = await importFile(path)
    if (typeof compare === 'function') return compare as Compare
    throw new Error('its default export must be a function of the recorded reply and the replayed one.')
  } catch (cause) {
    throw unloadable(path, cause)
  }
}
