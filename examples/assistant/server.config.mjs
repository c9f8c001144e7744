import { createAgent, hybridTool, promptTool, tool } from 'toolyard'
import { z } from 'zod'
import { roles } from './roles.mjs'
import assistant from './toolyard.config.mjs'

// The browser has a better way to find its user than to ask.
const { user_location: _, ...everyday } = assistant.tools

/** @param {import('toolyard').Model} model */
const analyst = (model) =>
  createAgent({
    name: 'analyst',
    model,
    instructions: 'Answer the question with your tools, in one sentence.',
    tools: { calculate: everyday.calculate, current_time: everyday.current_time },
  })

/**
 * What `npm start` serves: the terminal's assistant, with roles and a tool of every kind.
 * It is a function so as to get the command line's model, which the sub-agent needs.
 * @param {{ model: import('toolyard').Model }} commandLine
 */
export default ({ model }) => ({
  ...assistant,
  instructions: "Be concise, and use your tools where they help. Answer in the user's language.",
  roles,
  tools: {
    ...everyday,

    // No `execute`, so the client answers. The console runs the first two, and shows a form for any other.
    pick_file: tool({ description: 'Let the user choose a file, as in "pick a file"', inputSchema: z.object({}) }),
    get_location: tool({ description: 'Find the user\'s position, as in "where am I?"', inputSchema: z.object({}) }),
    ask_feedback: tool({
      description: 'Ask the user how it went, as in "take my feedback"',
      inputSchema: z.object({}),
      outputSchema: z.object({ rating: z.enum(['good', 'fair', 'poor']), comment: z.string().optional() }),
    }),

    ask_analyst: analyst(model).asTool({
      description: 'Hand a question to a sub-agent, as in "ask the analyst: 17 * 23"',
    }),

    write_slogan: promptTool({
      description: 'Write a slogan, as in "write a slogan for green tea"',
      inputSchema: z.object({ product: z.string().min(1).describe('What is being sold') }),
      prompt: 'Write one slogan for {{product}}.\nKeep it under ten words.\nUse no exclamation marks.',
    }),

    print_poster: hybridTool({
      description: 'Send a job to a pretend print shop, as in "print a poster: summer fair"',
      inputSchema: z.object({ topic: z.string().min(1).describe('What the poster announces') }),
      prompt: 'Write a short headline for a poster.\nIts topic is: {{topic}}',
      preparedSchema: z.object({ headline: z.string() }),
      defaults: { copies: 10, paper: { size: 'A3', finish: 'matte' }, seconds: 8 },
      configSchema: z.object({
        copies: z.number().int().min(1).max(500),
        paper: z.object({ size: z.enum(['A2', 'A3', 'A4']), finish: z.enum(['matte', 'gloss']) }),
        seconds: z.number().min(0).max(120),
      }),
      // The handle is all there is to this job, so it carries on after a restart.
      submit: ({ headline }) => ({ headline, startedAt: Date.now() }),
      poll({ headline, startedAt }, { config: { copies, paper, seconds } }) {
        const percent = Math.floor((Date.now() - startedAt) / (seconds * 10))
        return percent < 100 ? { done: false, progress: percent } : { done: true, output: { headline, copies, paper } }
      },
    }),
  },
})
