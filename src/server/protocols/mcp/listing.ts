import type { Tool as McpTool } from '@modelcontextprotocol/server'
import { compileSchema } from '../../../schema/schema.js'
import { allowsDirectRun } from '../../allow.js'
import type { Caller } from '../../config.js'
import { offerTo } from '../../offer.js'
import type { Services } from '../../services.js'

/** What the main agent would offer this caller now, less what the server cannot or may not run, or MCP cannot describe. */
export async function toolsFor(services: Services, caller: Caller): Promise<McpTool[]> {
  const { specs, tools } = await offerTo(services, caller)
  return specs.flatMap(({ name, description, inputSchema }) => {
    const tool = tools.get(name)
    if (!tool?.execute || (inputSchema.type ?? 'object') !== 'object') return []
    if (!allowsDirectRun(services.settings.allow, name)) return []
    const compiled = tool.outputSchema && compileSchema(tool.outputSchema)
    // Clients check results against it, and a result has passed the schema's defaults and transforms.
    const outputSchema = compiled?.outputJson ? compiled.outputJson() : compiled?.json
    const { effect = 'write' } = tool
    return {
      name,
      description,
      inputSchema: { ...inputSchema, type: 'object' },
      ...(outputSchema?.type === 'object' && { outputSchema }),
      annotations: { readOnlyHint: effect === 'read', idempotentHint: effect !== 'write' },
    }
  })
}
