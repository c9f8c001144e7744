import type { ToolSpec } from '../core/model.js'

export type ReactNode = 'thought' | 'action' | 'observation' | 'summary'

// The nodes' own names are left out, as a model would copy them and the text protocol reads them as labels.
const METHOD = 'You work in rounds: plan, act, then review the results. After the last round you answer the user.'
const INTERNAL_STEP = 'Put no label or heading on it. Call no tool now, and do not address the user yet.'

/** Each prompt is added to the agent's instructions for one request only, and never enters the history. */
export const PROMPTS: Readonly<Record<ReactNode, string>> = {
  thought: `${METHOD} Now plan. Say briefly what is known, what is missing, and which tools to call next with what input. If nothing is missing, or only the user can help, say that task_done comes next. ${INTERNAL_STEP}`,
  action: `${METHOD} Now act. Call the tools that your latest plan chose, and never make up their results. If the task needs nothing more, call task_done.`,
  observation: `${METHOD} Now review. Conclude briefly what the latest results show, failures included, and what is still open. ${INTERNAL_STEP}`,
  summary: `${METHOD} Now answer the whole task in the user's language, from what the rounds showed. Do not mention the rounds.`,
}

export const UNFINISHED =
  'The rounds ended before task_done was called. Answer with what is known, and say what is left undone.'

export const REOPENED = 'A message came after your answer. Reply to it, and call tools only if it needs more work.'

export const NO_CALL = 'That reply called no tool, so nothing ran.'

const VERBS = { thought: 'plan', action: 'act', observation: 'review', summary: 'answer the user' }

export function turnPromptFor(node: ReactNode): string {
  return `[Not from the user] Now ${VERBS[node]}.`
}

/** Lists the tools as text, because some providers leave the tools out of a request that forbids calls. */
export function describeTools(tools: readonly ToolSpec[]): string {
  const entries = tools.map(
    ({ name, description, inputSchema }) => `- ${name}: ${description}\n  Input: ${JSON.stringify(inputSchema)}`,
  )
  return ['When you act, you can call these tools:', ...entries].join('\n')
}
