import { block, type Guards } from '../../src/index.js'
import type { History } from './history.js'
import type { Node } from './node.js'
import { between } from './time.js'

/** Users, tools and the model all say it, and the guards take it out. */
export const SECRET = '#secret#'
/** The result guard blocks a result that holds it. */
export const BLOCKED_RESULT = `blocked ${SECRET}`

export const withSecret = ({ features }: History, text: string) => (features.has('guards') ? text + SECRET : text)

export function guardsOn(node: Node): Guards {
  async function hide<Value>(value: Value): Promise<Value> {
    await node.spend(between(0, 20))
    return JSON.parse(JSON.stringify(value).replaceAll(SECRET, ''))
  }
  return {
    input: hide,
    output: hide,
    result: (output) => (output === BLOCKED_RESULT ? block() : hide(output)),
    call: ({ name }) => ({ erase: block(), wire: 'ask' as const })[name],
  }
}
