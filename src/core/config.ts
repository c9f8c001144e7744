import { isRecord, type Json, type JsonObject } from './json.js'

/** From the weakest to the strongest. */
export const LAYERS = ['defaults', 'stored', 'service'] as const satisfies Layer[]
export type Layer = 'defaults' | 'stored' | 'service'
export type Layers = Partial<Record<Layer, JsonObject>>

export interface Origin {
  readonly path: readonly string[]
  readonly value: Json
  readonly layer: Layer
}

/** Stands for a secret, so that only its name is ever stored. */
export type EnvReference = { readonly $env: string }

export function isEnvReference(value: unknown): value is EnvReference {
  return isRecord(value) && typeof value.$env === 'string' && Object.keys(value).length === 1
}

/** Objects merge key by key. Anything else replaces what is under it: a list as a whole, and null like any value. */
export function mergeLayers(layers: Layers): JsonObject {
  return LAYERS.reduce<JsonObject>((merged, layer) => overlay(merged, layers[layer] ?? {}), {})
}

/** Each value of the merged configuration, with the layer that it came from. */
export function originsOf(layers: Layers): Origin[] {
  return leavesOf(mergeLayers(layers), []).map(({ path, value }) => ({
    path,
    value,
    layer: LAYERS.findLast((layer) => valueAt(layers[layer], path) !== undefined) ?? 'defaults',
  }))
}

/** A run's `config` reaches a tool under the tool's name, and by any key that the tool's defaults have. */
export function serviceLayer(config: JsonObject, name: string, defaults: JsonObject = {}): JsonObject {
  const own = valueAt(config, [name])
  const shared = Object.fromEntries(
    Object.entries(config).filter(([key]) => key !== name && Object.hasOwn(defaults, key)),
  )
  return isBranch(own) ? overlay(shared, own) : shared
}

function overlay(under: JsonObject, over: JsonObject): JsonObject {
  // Entries, not assignment, so that a key named `__proto__` is only a key.
  const merged = new Map(Object.entries(under))
  for (const [key, value] of Object.entries(over)) {
    const before = merged.get(key)
    merged.set(key, isBranch(before) && isBranch(value) ? overlay(before, value) : value)
  }
  return Object.fromEntries(merged)
}

function isBranch(value: Json | undefined): value is JsonObject {
  return isRecord(value) && !isEnvReference(value)
}

function leavesOf(branch: JsonObject, above: readonly string[]): { path: readonly string[]; value: Json }[] {
  return Object.entries(branch).flatMap(([key, value]) => {
    const path = [...above, key]
    return isBranch(value) && Object.keys(value).length > 0 ? leavesOf(value, path) : [{ path, value }]
  })
}

function valueAt(root: Json | undefined, path: readonly string[]): Json | undefined {
  return path.reduce((value, key) => (isBranch(value) && Object.hasOwn(value, key) ? value[key] : undefined), root)
}
