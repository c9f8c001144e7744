import type { ApprovalContext, Awaitable, ToolsetContext } from '../core/context.js'
import { ToolyardError } from '../core/errors.js'
import type { Tool } from '../core/tool.js'
import type { Tools, Toolset } from '../core/toolset.js'
import { checkOptions, is, type Rule } from '../support/options.js'
import { adoptAiSdkTool } from './ai-sdk.js'
import { wrapTool } from './wrap.js'

/** `undefined` is no tool. TypeScript gives that to the keys that one branch of `a ? { x } : { y }` lacks. */
type OptionalTools = Partial<Tools>
type Entry = readonly [name: string, tool: Tool]

export type ToolFilter = (tool: Tool & { readonly name: string }, context: ToolsetContext) => Awaitable<boolean>
export type CallRule = (
  call: { readonly name: string; readonly input: unknown },
  context: ApprovalContext,
) => Awaitable<boolean>

const TOOLSET = is.shaped('a toolset', 'tools')
const CHOICE = is.either(is.listOf(is.text), is.function)

/** A toolset from a record of tools, or from a function that gives one for each context. */
export function toolset(
  tools: Tools | ((context: ToolsetContext) => Awaitable<OptionalTools>),
  options: Pick<Toolset, 'name' | 'prepareRequest' | 'close'> = {},
): Toolset {
  checkArgument('toolset', 'tools', tools, is.either(is.record, is.function))
  checkOptions(options, { name: is.text, prepareRequest: is.function, close: is.function }, { prefix: 'toolset: ' })
  return {
    ...options,
    async tools(context) {
      const listed = typeof tools === 'function' ? await tools(context) : tools
      if (!is.record.test(listed)) throw new Error('Its function must return a record of tools.')
      return Object.fromEntries(entriesOf(listed))
    },
  }
}

/** Keeps the tools with these names, or those that a predicate accepts. The rest cannot be called. */
export function filterTools(inner: Toolset, keep: readonly string[] | ToolFilter): Toolset {
  checkArgument('filterTools', 'the filter', keep, CHOICE)
  return wrapToolset('filterTools', inner, async (entries, context) => {
    for (const name of unknownNames(keep, entries)) context.warn(`filterTools: ${missingToolMessage(inner, name)}`)
    const kept = await Promise.all(
      entries.map(([name, tool]) =>
        typeof keep === 'function' ? keep({ ...tool, name }, context) : keep.includes(name),
      ),
    )
    return entries.filter((_, index) => kept[index])
  })
}

/** Puts `prefix` before each name, just as it is written. */
export function prefixTools(inner: Toolset, prefix: string): Toolset {
  checkArgument('prefixTools', 'the prefix', prefix, is.id)
  return wrapToolset('prefixTools', inner, (entries) => entries.map(([name, tool]) => [prefix + name, tool]))
}

/**
 * Requires approval for every call, for the named tools, or for the calls that a rule picks. A tool's own rule still
 * applies.
 */
export function requireApproval(inner: Toolset, which?: readonly string[] | CallRule): Toolset {
  if (which !== undefined) checkArgument('requireApproval', 'the rule', which, CHOICE)
  const copies = new WeakMap<Tool, Map<string, Tool>>()

  function gated(name: string, tool: Tool): Tool {
    const own = tool.needsApproval
    if (own === true || (typeof which === 'object' && !which.includes(name))) return tool
    if (typeof which !== 'function') return wrapTool(tool, { needsApproval: true })
    return wrapTool(tool, {
      needsApproval: async (input, context) =>
        (await which({ name, input }, context)) || (own ? own(input, context) : false),
    })
  }

  return wrapToolset('requireApproval', inner, (entries) => {
    // With a misspelt name, the intended tool would run without approval.
    const [unknownName] = unknownNames(which, entries)
    if (unknownName !== undefined) {
      const advice = 'Mend the name, or give a function in place of the list if that tool comes and goes.'
      throw new ToolyardError('invalid-option', `requireApproval: ${missingToolMessage(inner, unknownName)} ${advice}`)
    }
    return entries.map(([name, tool]) => {
      const byName = copies.get(tool) ?? new Map<string, Tool>()
      const copy = byName.get(name) ?? gated(name, tool)
      copies.set(tool, byName.set(name, copy))
      return [name, copy]
    })
  })
}

/** The listed names that no tool has. An empty toolset is not checked, as its server may only be down. */
function unknownNames(choice: readonly string[] | CallableFunction | undefined, entries: readonly Entry[]): string[] {
  if (typeof choice !== 'object' || entries.length === 0) return []
  return choice.filter((listed) => !entries.some(([name]) => name === listed))
}

function missingToolMessage(inner: Toolset, name: string): string {
  return `the toolset${inner.name ? ` "${inner.name}"` : ''} has no tool "${name}".`
}

function wrapToolset(
  helper: string,
  inner: Toolset,
  change: (entries: readonly Entry[], context: ToolsetContext) => Awaitable<readonly Entry[]>,
): Toolset {
  checkArgument(helper, 'the first argument', inner, TOOLSET)
  return {
    name: inner.name,
    root: inner.root ?? inner,
    qualifier: inner.qualifier,
    tools: async (context) => Object.fromEntries(await change(entriesOf(await inner.tools(context)), context)),
    prepareRequest: inner.prepareRequest?.bind(inner),
    close: inner.close?.bind(inner),
  }
}

function entriesOf(tools: OptionalTools): Entry[] {
  return Object.entries(tools).flatMap(([name, tool]) => (tool === undefined ? [] : [[name, adoptAiSdkTool(tool)]]))
}

function checkArgument(helper: string, what: string, value: unknown, { test, expected }: Rule): void {
  if (!test(value)) throw new ToolyardError('invalid-option', `${helper}: ${what} must be ${expected}.`)
}
