import { z } from 'zod'
import type { ToolEntry as Entry } from '../../core/store/catalogue.js'
import type { Tool } from '../../core/tool.js'
import { adoptAiSdkTool } from '../../tools/ai-sdk.js'
import { jsonSchemaOf } from '../../tools/offer.js'
import { allowsDirectRun } from '../allow.js'
import type { Caller } from '../config.js'
import { AnyObject } from '../http/schemas.js'
import { offerTo } from '../offer.js'
import type { Services } from '../services.js'
import { catalogueOf } from './catalogue-access.js'
import { Kind, ToolEntry } from './catalogue-schemas.js'

export const ToolView = z
  .object({
    code: z.string(),
    description: z.string(),
    kind: Kind,
    asynchronous: z.boolean(),
    inputSchema: AnyObject,
    outputSchema: AnyObject.optional(),
    enabled: z.boolean(),
    usable: z.boolean().describe('Whether it is offered to you now. Only an admin is shown tools that they cannot'),
    directRun: z.boolean().describe('Whether the server allows direct runs of it'),
    side: z.enum(['server', 'client', 'either', 'provider']).optional().describe('Always known of a usable tool'),
    approval: z.enum(['never', 'sometimes', 'always']).optional().describe('Always known of a usable tool'),
    approvers: z.string().optional().describe('Absent if they depend on the run. Each pending call names its own'),
    permission: z.string().optional(),
    entry: ToolEntry.optional().describe('For an admin, if it is in the catalogue'),
  })
  .meta({ id: 'Tool' })

type View = Omit<z.infer<typeof ToolView>, 'entry'> & { readonly entry?: Entry }

/** What the main agent would offer this caller now. An admin also gets the rest of the catalogue. */
export async function toolsOf(services: Services, caller: Caller): Promise<View[]> {
  const { specs, tools, withheld } = await offerTo(services, caller)
  const { allow } = services.settings
  const catalogue = catalogueOf(services)
  const listed = catalogue.enabled ? await catalogue.tools.list({ toolsets: caller.admin }) : []
  const entries = new Map(listed.map((entry) => [entry.code, entry]))
  const usable = specs.map(({ name: code, description, inputSchema }): View => {
    const tool = tools.get(code) as Tool
    const entry = entries.get(code)
    return {
      code,
      description,
      kind: entry?.kind ?? tool.kind ?? 'pure_tool',
      asynchronous: Boolean(tool.asynchronous || tool.longRunning),
      inputSchema,
      outputSchema: tool.outputSchema && jsonSchemaOf(tool.outputSchema, code),
      enabled: true,
      usable: true,
      directRun: allowsDirectRun(allow, code),
      ...termsOf(tool),
      ...(entry?.needsApproval && { approval: 'always' }),
      entry: caller.admin ? entry : undefined,
    }
  })
  if (!caller.admin) return usable
  const declared = new Map(Object.entries(services.backend.main.options.tools ?? {}))
  const others = [...entries.values()].filter(({ code }) => !tools.has(code))
  return usable.concat(
    others.map((entry) => {
      const { code, description, kind, asynchronous, inputSchema, outputSchema, enabled } = entry
      const tool = withheld?.get(code) ?? declared.get(code)
      const terms = tool && termsOf(adoptAiSdkTool(tool))
      return {
        code,
        description,
        kind,
        asynchronous,
        inputSchema,
        outputSchema,
        enabled,
        usable: false,
        directRun: allowsDirectRun(allow, code),
        ...terms,
        ...(entry.needsApproval && { approval: 'always' }),
        entry,
      }
    }),
  )
}

function termsOf(tool: Tool): Pick<View, 'side' | 'approval' | 'approvers' | 'permission'> {
  const { needsApproval, approvers, permission } = tool
  const approval = typeof needsApproval === 'function' ? 'sometimes' : needsApproval ? 'always' : 'never'
  return { side: sideOf(tool), approval, approvers: typeof approvers === 'string' ? approvers : undefined, permission }
}

function sideOf({ execute, eitherSide, native }: Tool): View['side'] {
  if (execute) return eitherSide ? 'either' : 'server'
  return native ? 'provider' : 'client'
}
