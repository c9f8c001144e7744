import type { Definition, ParentTool } from '../core/definition.js'
import type { EmbeddingSettings } from '../memory/options.js'
import { digestOf } from '../support/digest.js'
import { adoptAiSdkTool } from '../tools/ai-sdk.js'
import { jsonSchemaOf } from '../tools/offer.js'
import { configOf } from './config.js'

/** Equal for two agents that may run each other's threads. It is a hash, so it reveals no key. */
export function fingerprintOf(definition: Definition): string {
  const { models, instructions, fixedPlacement, outputSchema, strategy } = definition
  const toolsets = definition.toolsets.map(({ name }) => name)
  const model = 'choose' in models ? undefined : models[0].id
  return digestOf(
    comparable({ model, instructions, fixedPlacement, outputSchema, strategy: strategy.next, toolsets }),
    definition.guards?.map(comparable) ?? [],
    Object.fromEntries(toolsOf(definition).map(([name, tool]) => [name, comparable(tool)])),
    [...new Set(connectionsOf(definition))].filter(Boolean).sort(),
  )
}

/** Functions are compared by their source, and schemas by their JSON form. */
function comparable(fields: object): unknown {
  return Object.fromEntries(
    Object.entries(fields)
      .filter(([, value]) => value !== undefined)
      .map(([field, value]) => [field, field.endsWith('Schema') ? jsonSchemaOf(value, field) : `${value}`]),
  )
}

/** Hashes of the addresses and keys that the agent, its team and its sub-agents use. */
function connectionsOf(lead: Definition): (string | undefined)[] {
  return [...(lead.team?.values() ?? [lead])].flatMap((member) => {
    const tools = toolsOf(member).map(([, tool]) => tool)
    const toolsets = member.toolsets.map((toolset) => toolset.root ?? toolset)
    const { baseURL, apiKey, headers } = (configOf(member)?.options().memory?.embeddings ?? {}) as EmbeddingSettings
    return [
      ...[member.models, toolsets, tools].flat().map(({ connectionHash }) => connectionHash),
      // A tool's own key and address are in its default configuration.
      ...tools.map(({ defaults }) => defaults && digestOf(defaults)),
      baseURL && digestOf(baseURL, apiKey, headers),
      ...tools.flatMap(({ agents = {} }) => Object.values(agents).flatMap(connectionsOf)),
    ]
  })
}

function toolsOf(definition: Definition): [string, ParentTool][] {
  return Object.entries(configOf(definition)?.options().tools ?? {}).map(([name, tool]) => [name, adoptAiSdkTool(tool)])
}
