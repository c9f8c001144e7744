import type { Tool } from '../core/tool.js'

/** Ends its agent's run, and the loop of agents that the run is in. */
export const exitLoopTool: Tool<{ answer?: string }, string> = {
  description: 'Ends the loop of agents that you are in. Call it, alone, once the work needs no further round.',
  inputSchema: {
    type: 'object',
    properties: {
      answer: { type: 'string', description: 'The final answer. Leave it out to keep the last one that was given.' },
    },
  },
  effect: 'idempotent',
  execute({ answer = '' }, context) {
    context.exitLoop()
    // This makes `answer` the run's result, in place of any text that the model wrote with the call.
    context.skipSummarization()
    return answer
  },
}
