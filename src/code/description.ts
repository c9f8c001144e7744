// What the model is told of a program's tools: all of them if they fit, or else how to search.

import type { Offer } from '../core/definition.js'
import { compileSchema } from '../schema/schema.js'
import { searchTools } from '../tools/search/search-tools.js'
import { declarationsOf } from './declarations.js'

const DECLARED_TOOLS = 40
const DECLARED_LENGTH = 16_000
const NAMES_LENGTH = 4000
const FOUND_TOOLS = 8

export const HOW = `Runs JavaScript, without types, that calls tools. Use it for many calls, or to filter or combine their results: you see only what the code returns and logs.
\`code\` is the body of an async function. \`await tools.name(input)\` gives a tool's output, and throws if the call fails. Use Promise.all for independent calls.
There is no network, file system, timer or import. The clock stands still, in UTC.`

const SEARCH = `There are too many tools to declare here. First run \`return await searchTools('keywords or a name')\`, which gives the declarations of the best matches.`

export function describeTools(offer: Offer): string {
  const names = [...offer.tools.keys()]
  const declared = names.length <= DECLARED_TOOLS && declare(offer, names)
  if (declared && declared.length <= DECLARED_LENGTH) return declared
  const list = names.join(', ')
  return list.length <= NAMES_LENGTH ? `${SEARCH}\nThe tools are: ${list}` : SEARCH
}

export async function findTools(tools: Offer['tools'], query: string): Promise<string> {
  const names = await searchTools(Object.fromEntries(tools), query, { limit: FOUND_TOOLS })
  return names.length > 0 ? declare({ tools }, names) : 'No tool matches. Try other words, or English.'
}

function declare({ tools, specs }: Pick<Offer, 'tools'> & Partial<Offer>, names: readonly string[]): string {
  const signatures = names.flatMap((name) => {
    const tool = tools.get(name)
    if (!tool) return []
    return {
      name,
      description: specs?.find((spec) => spec.name === name)?.description ?? tool.description ?? '',
      inputSchema: compileSchema(tool.inputSchema).json,
      outputSchema: tool.outputSchema && compileSchema(tool.outputSchema).json,
    }
  })
  return declarationsOf(signatures)
}
