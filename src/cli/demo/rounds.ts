import type { ModelReply } from '../../core/model.js'
import { PROMPTS, type ReactNode, turnPromptFor } from '../../strategies/react-prompts.js'

export const TASK_DONE = 'task_done'
const NODES = Object.keys(PROMPTS) as ReactNode[]

/** The ReAct node that these instructions ask for, if any. */
export function nodeOf(instructions: string): ReactNode | undefined {
  return NODES.find((node) => instructions.includes(PROMPTS[node]))
}

export function isCue(text: string): boolean {
  return NODES.some((node) => text.startsWith(turnPromptFor(node)))
}

/** Makes the calls of `plan` one to a round. `reports` has a line for each that is done. */
export function playNode(node: ReactNode, plan: ModelReply, reports: readonly string[], chinese: boolean): ModelReply {
  const next = plan.calls[reports.length]
  if (node === 'action') return { text: '', calls: [next ?? { name: TASK_DONE, input: {} }] }
  const [onward, finished] = chinese
    ? [`下一步调用 ${next?.name}。`, '不需要再调用工具了。']
    : [`The next step is to call ${next?.name}.`, 'No more tools are needed.']
  const texts = {
    thought: next ? onward : finished,
    observation: reports.at(-1) ?? finished,
    summary: reports.join('\n\n') || plan.text || finished,
  }
  return { text: texts[node], calls: [] }
}
