import { promptTool, wrapTool } from 'toolyard'
import { z } from 'zod'
import type { Session } from '../session.js'

const write = promptTool({
  description: 'Write the script of an episode for two voices',
  inputSchema: z.object({
    topic: z.string(),
    source: z.string().optional().describe('Text to take the facts from'),
    wish: z.string().optional().describe('What the listener asked for'),
    previous: z.string().optional().describe('The script to revise'),
  }),
  promptCode: 'radio_script',
})

// A revised script is spoken again as it was ordered before, and a new one needs everything new. Null removes a key.
export default wrapTool(write, {
  before({ previous }, { state, setState }) {
    const { speech }: Session = state
    setState(previous ? { speech: { order: speech?.order ?? {} } } : { speech: null, cover: null, music: null })
  },
  after(script, { state, setState }) {
    const { request }: Session = state
    // Another try keeps this script, and makes only the parts that are missing.
    setState({ script, ...(request && { request: { ...request, intent: 'modify_step', step: null } }) })
  },
})
