import { promptTool, wrapTool } from 'toolyard'
import { z } from 'zod'

const MESSAGES_RECALLED = 10

const intention = z.object({
  intent: z.enum(['new_plan', 'modify_step', 'retry', 'chat_only']),
  step: z.enum(['script', 'cover', 'music', 'speech']).nullable(),
  topic: z.string(),
})
export type Intention = z.infer<typeof intention>

const decide = promptTool({
  description: 'Tell whether a message asks for a new episode, a change to one step, another try, or none of these',
  inputSchema: z.object({ message: z.string(), history: z.array(z.string()).optional() }),
  promptCode: 'radio_intention',
  outputSchema: intention,
})

export default wrapTool(decide, {
  before(input, { messages }) {
    const said = messages.flatMap(({ role, content }) =>
      role !== 'tool' && content && typeof content === 'string' ? `${role}: ${content}` : [],
    )
    return { history: said.slice(-MESSAGES_RECALLED - 1, -1), ...input }
  },
  after({ intent, step, topic }, { messages, setState }) {
    if (intent === 'retry' || intent === 'chat_only') return
    const wish = messages.findLast(({ role }) => role === 'user')?.content
    setState({ request: { intent, step, topic, wish: typeof wish === 'string' ? wish : topic } })
  },
})
