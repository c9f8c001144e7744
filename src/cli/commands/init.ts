import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { SUGGESTED_MODELS } from '../../models/suggestions.js'
import { ownManifest, packageFolder } from '../../support/package.js'
import { shellWord } from '../command-line.js'
import { CONFIG_NAMES } from '../config.js'
import { terminal } from '../terminal.js'

const INSTALLED = packageFolder() as string
const CONFIG = 'toolyard.config.mts'

const FILES = {
  [CONFIG]: `import type { ServerConfig } from 'toolyard/server'

// With no \`model\` here, it comes from .env. Until that names one, a demo model answers.
export default {
  instructions: "You are a concise assistant. Answer in the user's language.",
  // Each file in these folders is a tool or a prompt, named after the file.
  catalogue: {
    tools: new URL('tools', import.meta.url),
    prompts: new URL('prompts', import.meta.url),
  },
  // Users can chat and do nothing more. Switch on what you need.
  allow: {
    directRuns: false, // or true, or { only: ['roll_die'] }
    userRoles: false,
    agentChoice: false,
    clientTools: false,
    mcp: false,
    console: true,
  },
  roles: [
    {
      id: 'assistant',
      name: 'Assistant',
      greeting: 'Ask me to roll a die, or to summarise a text.',
      systemPrompt: 'Use your tools where they help.',
    },
  ],
} satisfies Partial<ServerConfig>
`,
  'tools/roll_die.mts': `import { randomInt } from 'node:crypto'
import { tool } from 'toolyard'
import { z } from 'zod'

export default tool({
  description: 'Roll a die',
  inputSchema: z.object({ sides: z.number().int().min(2).max(1000).default(6) }),
  execute: ({ sides }) => randomInt(sides) + 1,
})
`,
  'tools/summarise.mts': `import { promptTool } from 'toolyard'
import { z } from 'zod'

export default promptTool({
  description: 'Summarise a text',
  inputSchema: z.object({ text: z.string() }),
  promptCode: 'summarise',
})
`,
  'prompts/summarise.md': 'Summarise this in one sentence, in its own language:\n\n{{text}}\n',
  '.env.example': `# Copy this file to .env, and fill in one of the two.

# A provider:
# TOOLYARD_MODEL=deepseek:${SUGGESTED_MODELS.deepseek}
# DEEPSEEK_API_KEY=

# Any server that speaks OpenAI's protocol:
# TOOLYARD_MODEL=${SUGGESTED_MODELS.ollama}
# OPENAI_BASE_URL=http://localhost:11434/v1
# OPENAI_API_KEY=
`,
  '.gitignore': 'node_modules/\n.env\ntoolyard.db*\n',
}

export function init(dir = '.'): void {
  const root = resolve(dir)
  const files = Object.entries({ ...FILES, 'package.json': manifest(root) })
  const hadManifest = existsSync(join(root, 'package.json'))
  for (const [name, text] of files) {
    // A second config could take the place of the first without overwriting it.
    const present = (name === CONFIG ? CONFIG_NAMES : [name]).find((other) => existsSync(join(root, other)))
    if (!present) {
      mkdirSync(dirname(join(root, name)), { recursive: true })
      writeFileSync(join(root, name), text, { flag: 'wx' })
    }
    terminal.line(present ? `kept   ${present}` : `wrote  ${name}`, present ? 'dim' : undefined)
  }
  const steps = hadManifest ? [...installing(root), 'npx toolyard serve'] : ['npm install', 'npm start']
  terminal.line('Next:', 'bold')
  for (const step of root === process.cwd() ? steps : [`cd ${shellWord(dir)}`, ...steps]) terminal.line(`  ${step}`)
}

/** The command that installs what the project still lacks, if it lacks anything. */
function installing(root: string): string[] {
  const lacking = Object.entries({ toolyard: shellWord(INSTALLED), zod: 'zod' })
    .filter(([name]) => !existsSync(join(root, 'node_modules', name)))
    .map(([, source]) => source)
  return lacking.length > 0 ? [`npm install ${lacking.join(' ')}`] : []
}

/** Toolyard is not on npm, so the project depends on the copy that wrote it. */
function manifest(root: string): string {
  const { zod } = ownManifest().dependencies
  const words = basename(root)
    .toLowerCase()
    .match(/[a-z0-9]+/g)
  const fields = {
    name: `${words?.join('-') ?? 'toolyard'}-agent`,
    private: true,
    type: 'module',
    scripts: { start: 'toolyard serve', chat: 'toolyard chat' },
    dependencies: { toolyard: `file:${INSTALLED}`, zod },
  }
  return `${JSON.stringify(fields, null, 2)}\n`
}
