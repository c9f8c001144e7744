import { getRandomValues } from 'node:crypto'
import type { ToolsetContext } from '../core/context.js'
import type { Offer, ParentTool } from '../core/definition.js'
import { ToolyardError } from '../core/errors.js'
import { asText, type Json } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { type Tool, ToolResult } from '../core/tool.js'
import { checkOptions, is, type Rule, type Rules } from '../support/options.js'
import { type CompositeContext, type CompositeToolOptions, compositeTool } from '../tools/composite.js'
import { narrowed } from '../tools/permitted.js'
import { toolError } from '../tools/tool.js'
import { describeTools, findTools, HOW } from './description.js'
import { runProgram } from './program.js'
import type { ProgramLimits } from './protocol.js'
import { workerFile } from './threads.js'

export interface CodeToolOptions
  extends Partial<ProgramLimits>,
    Omit<CompositeToolOptions<{ code: string }>, 'inputSchema' | 'outputSchema' | 'execute'> {}

function between(least: number, most: number): Rule {
  return {
    expected: `a whole number from ${least} to ${most}`,
    test: (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
  }
}

const RULES: Rules<ProgramLimits> = {
  computeMs: between(1, 3_600_000),
  memoryMb: between(16, 2048),
  maxCalls: between(1, LIMITS.innerCalls),
  maxOutputLength: is.positive,
}

const INPUT = { type: 'object', properties: { code: { type: 'string' } }, required: ['code'] }

/** Each running program holds a thread. */
const CONCURRENCY = 16

/** A failure of the model's code, as opposed to one of the application's. */
class ProgramError extends Error {}

/** A tool with which the model writes a program that calls other tools. The program runs in a sandbox. */
export function codeTool(options: CodeToolOptions): Tool<{ code: string }, Json> {
  checkOptions(options, { ...RULES, tools: is.record, description: is.text }, { prefix: 'codeTool: ', open: true })
  const { computeMs = 10_000, memoryMb = 128, maxCalls = 1000, maxOutputLength = 100_000, ...fields } = options
  if (!fields.tools && !fields.toolsets) throw new ToolyardError('invalid-option', 'codeTool: tools is missing.')
  workerFile()
  const limits = { computeMs, memoryMb, maxCalls, maxOutputLength }
  const description = [fields.description, `${HOW} It may make ${maxCalls} calls.`].filter(Boolean).join('\n\n')
  const composite: ParentTool = compositeTool<{ code: string }>({
    concurrency: CONCURRENCY,
    ...fields,
    description,
    inputSchema: INPUT,
    execute: ({ code }, context) => run(code, limits, context),
  })
  const inner = composite.inner as NonNullable<ParentTool['inner']>
  const offerTo = async (context: ToolsetContext): Promise<Offer> => allowedOf(await inner.offer(context), context)
  let last: { readonly offer: Offer; readonly text: string } | undefined

  const tool: ParentTool = {
    ...composite,
    inner: { ...inner, offer: offerTo, chosenByModel: true },
    async describe(context) {
      const offer = await offerTo(context)
      if (offer !== last?.offer) last = { offer, text: `${description}\n\n${describeTools(offer)}` }
      return last.text
    },
    async execute(input, context) {
      try {
        return await composite.execute?.(input, context)
      } catch (error) {
        // The program must throw, so that the calls that it has not started are cancelled. The model needs the words.
        if (error instanceof ProgramError) return toolError(error.message)
        throw error
      }
    },
  }
  return tool as Tool<{ code: string }, Json>
}

/** The model chooses a program's calls, so a role and the catalogue limit them as they do its own. */
async function allowedOf(offer: Offer, { allowed }: ToolsetContext): Promise<Offer> {
  if (!allowed) return offer
  const names = new Set(await allowed([...offer.tools.keys()]))
  if (names.size === offer.tools.size) return offer
  const withheld = new Map([...offer.tools].filter(([name]) => !names.has(name)))
  return { ...narrowed(offer, (name) => names.has(name)), withheld }
}

async function run(code: string, limits: ProgramLimits, context: CompositeContext): Promise<ToolResult<Json>> {
  const { offered, once } = context
  const start = await once('start', () => ({ now: Date.now(), seed: [...getRandomValues(new Uint32Array(4))] }))
  const { logs, ...ending } = await runProgram(
    { ...limits, ...start, code, toolNames: [...offered.keys()], maxInputLength: LIMITS.payloadSize },
    { ...context, search: (query) => once('searchTools', () => findTools(offered, query)) },
  )
  const logged = logs.length > 0 ? `\n\nLogged:\n${logs.join('\n')}` : ''
  if ('error' in ending) throw new ProgramError(ending.error + logged)
  const output: Json = JSON.parse(ending.output)
  return new ToolResult({ output, ...(logged && { content: asText(output) + logged }) })
}
