import { statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { ToolyardError } from '../core/errors.js'
import { isRecord } from '../core/json.js'
import type { AgentOptions } from '../index.js'
import { SUGGESTED_MODELS } from '../models/suggestions.js'
import { type ServerConfig, type ServerSettings, splitConfig } from '../server/config.js'
import { parseEnvFile } from '../support/env-file.js'
import { importFile } from '../support/import-file.js'
import { parseJsonc } from '../support/jsonc.js'
import { readText, unloadable } from '../support/text-files.js'
import { chooseModel } from './choose-model.js'
import { DEFAULT_STORE } from './defaults.js'
import { withNamedToolsets } from './toolsets.js'

export interface ConfigFlags {
  readonly config?: string
  readonly store?: string
}

export interface Config {
  /** Absent when there is no config file. */
  readonly path?: string
  /** Not yet checked: `createAgent` does that. */
  readonly options: AgentOptions
  readonly settings: ServerSettings
  /** What the user should know about the model, where the config did not choose it. */
  readonly modelNotice?: string
}

export const CONFIG_NAMES = ['ts', 'mts', 'js', 'mjs', 'json'].map((extension) => `toolyard.config.${extension}`)

export async function loadConfig(flags: ConfigFlags): Promise<Config> {
  const found = flags.config ?? CONFIG_NAMES.find(isFile)
  const path = found === undefined ? undefined : resolve(found)
  if (path && !isFile(path)) throw new ToolyardError('invalid-option', `There is no config file at ${path}`)
  loadEnv('.env')
  if (path) loadEnv(join(dirname(path), '.env'))
  const given = path ? await readConfig(path) : {}
  const flag = ['port', 'host'].find((name) => given[name] !== undefined)
  if (flag)
    throw new ToolyardError(
      'invalid-option',
      `${flag} is not an option. Use: toolyard serve --${flag} (config: ${path})`,
    )
  const { model, notice } = given.model ? { model: given.model, notice: undefined } : chooseModel(process.env)
  const catalogue = catalogueOf(given.catalogue ?? true, path)
  const config = { ...given, model, catalogue, store: flags.store ?? given.store ?? DEFAULT_STORE } as ServerConfig
  return { path, ...splitConfig(config), modelNotice: notice }
}

/**
 * Folders are relative to the config file, beside which `tools/` and `prompts/` are the defaults. Without a config file
 * there are no defaults.
 */
function catalogueOf(option: unknown, configPath: string | undefined): unknown {
  const named = option === true ? {} : option
  if (!configPath || !isRecord(named)) return option
  const folders = ['tools', 'prompts'].map((name) => {
    const given = named[name]
    const folder = resolve(dirname(configPath), typeof given === 'string' ? given : name)
    if (given === undefined)
      return [name, statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? folder : undefined]
    return [name, typeof given === 'string' ? folder : given || undefined]
  })
  return { ...named, ...Object.fromEntries(folders) }
}

/** What is already set wins. */
function loadEnv(path: string): void {
  if (!isFile(path)) return
  try {
    for (const [name, value] of parseEnvFile(readText(path))) process.env[name] ??= value
  } catch (cause) {
    throw unloadable(resolve(path), cause)
  }
}

async function readConfig(path: string): Promise<Record<string, unknown>> {
  try {
    const found = /\.jsonc?$/i.test(path) ? readJsonConfig(path) : (await importFile(path)).default
    const config = typeof found === 'function' ? await found({ model: chooseModel(process.env).model }) : found
    if (isRecord(config)) return await withNamedToolsets(config, dirname(path))
    throw new Error('its default export must be an object such as { model, tools }, or a function that returns one')
  } catch (cause) {
    throw unloadable(path, cause)
  }
}

function readJsonConfig(path: string): unknown {
  const parsed = parseJsonc(readText(path))
  if (!isRecord(parsed))
    throw new Error(`it must hold an object such as { "model": "openai:${SUGGESTED_MODELS.openai}" }`)
  return parsed
}

function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false
}

/** For a command that waits for a run. `worker: false` is meant for a server, and no worker may be up. */
export function working(options: AgentOptions): AgentOptions {
  return { ...options, worker: options.worker || true }
}

/** Names the config file in the refusal of an option. */
export function withPath<Value>({ path }: Config, open: () => Value): Value {
  try {
    return open()
  } catch (cause) {
    if (!path || !(cause instanceof ToolyardError)) throw cause
    throw new ToolyardError(cause.code, `${cause.message} (config: ${path})`, { cause })
  }
}
