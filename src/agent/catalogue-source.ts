import { discoverPrompts, discoverTools } from '../catalogue/discover.js'
import { type Code, promptCodeOf } from '../catalogue/sync.js'
import type { CatalogueOptions } from '../catalogue/types.js'
import type { Definition, Offer, ParentTool } from '../core/definition.js'
import type { Tool } from '../core/tool.js'
import { checkOptions, is, type Rules } from '../support/options.js'
import { offerOf } from '../tools/offer.js'
import type { AgentOptions } from './types.js'

const FOLDER = is.either(is.text, { expected: 'a file URL', test: (value) => value instanceof URL })
const FOLDER_RULES: Rules<CatalogueOptions> = { tools: FOLDER, prompts: FOLDER }

/** By an agent's `catalogue`, which is how a team names it, and by its `offer`, which is how a tool holds it. */
export const sources = new WeakMap<object, Source>()

/** What one agent brings to a catalogue: its own, or that of the agent in whose thread it works. */
export class Source {
  readonly name: string
  readonly team: readonly Source[]
  readonly #tools: Readonly<Record<string, Tool>>
  readonly #option: AgentOptions['catalogue']
  readonly #folders: CatalogueOptions
  #discovered: Promise<Offer> | undefined

  constructor({ name = 'default', tools = {}, team = [], catalogue }: AgentOptions) {
    this.name = name
    this.team = team.flatMap((agent) => sources.get(agent.catalogue) ?? [])
    this.#tools = tools as Record<string, Tool>
    this.#option = catalogue
    this.#folders = typeof catalogue === 'object' ? catalogue : {}
    checkOptions(this.#folders, FOLDER_RULES, { prefix: 'catalogue.' })
  }

  get needsCatalogue(): boolean {
    if (this.#option !== undefined) return this.#option !== false
    const tools = Object.values(this.#tools)
    const helpers = [...this.team, ...childrenOf(tools)]
    return tools.some(({ promptCode }) => promptCode) || helpers.some((helper) => helper.needsCatalogue)
  }

  /** The tools of its folder. One that the agent was also given by name is left to that. */
  discovered(): Promise<Offer> {
    this.#discovered ??= this.#discover().catch((error: unknown) => {
      this.#discovered = undefined
      throw error
    })
    return this.#discovered
  }

  /** Its code and that of all who work for it. Where two use one name, the nearer one is listed. */
  async code(): Promise<Code> {
    const tools = new Map<string, Tool>()
    const prompts = new Map<string, string>()
    const everyone = new Set<Source>([this])
    for (const source of everyone) {
      const own = new Map([...offerOf(source.#tools).tools, ...(await source.discovered()).tools])
      for (const [name, tool] of own) {
        if (tools.has(name)) continue
        tools.set(name, tool)
        const code = promptCodeOf(name, tool)
        if (code && tool.prompt && !prompts.has(code)) prompts.set(code, tool.prompt)
      }
      const folder = source.#folders.prompts
      for (const [code, text] of folder ? discoverPrompts(folder) : []) if (!prompts.has(code)) prompts.set(code, text)
      for (const helper of [...source.team, ...childrenOf([...own.values()])]) everyone.add(helper)
    }
    return { tools, prompts }
  }

  async #discover(): Promise<Offer> {
    const adopt = (name: string, tool: unknown): Tool => offerOf({ [name]: tool as Tool }).tools.get(name) as Tool
    const found = this.#folders.tools ? await discoverTools(this.#folders.tools, adopt) : []
    return offerOf(Object.fromEntries([...found].filter(([name]) => !Object.hasOwn(this.#tools, name))))
  }
}

function childrenOf(tools: readonly ParentTool[]): Source[] {
  const definitions = tools.flatMap(({ agents = {} }): Definition[] => Object.values(agents))
  return definitions.flatMap(({ offer }) => sources.get(offer) ?? [])
}
