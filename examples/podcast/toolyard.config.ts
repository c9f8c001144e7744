import { join } from 'node:path'
import type { AgentOptions } from 'toolyard'
import { flow } from './flow.js'
import { outputFolder } from './folders.js'
import { standInModel } from './stand-ins/model.js'

const model = process.env.TOOLYARD_MODEL || (process.env.OPENAI_API_KEY ? 'openai:gpt-6.2-sol' : standInModel)
if (model === standInModel)
  console.error('No model is set, so a rule-based stand-in writes the script. Set TOOLYARD_MODEL to use a real one.')

export default {
  name: 'podcast',
  model,
  instructions:
    "You host a podcast studio, which makes an episode from a topic or a link and can then redo its script, cover, music or speech. Answer briefly, in the user's language.",
  catalogue: { tools: new URL('tools', import.meta.url), prompts: new URL('prompts', import.meta.url) },
  strategy: flow,
  // The cover, the music and the speech are made at the same time.
  execution: 'parallel',
  // A change that is asked for early waits until there is an episode to change.
  onBusy: 'queue',
  store: join(outputFolder(), 'podcast.db'),
} satisfies AgentOptions
