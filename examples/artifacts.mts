// A long result becomes an artifact, and the model reads on from its preview.
// Run it with: npx tsx examples/artifacts.mts
import { artifactToolset, createAgent, tool } from 'toolyard'
import { scriptedModel } from 'toolyard/testing'

const model = scriptedModel(({ messages }) => {
  const last = messages.at(-1)
  if (last?.role !== 'tool') return { calls: [{ name: 'read_log' }] }
  console.log(`The model sees:\n${last.content}\n`)
  const [, name, offset] = /artifact "(.+)".*offset (\d+)/.exec(last.content) ?? []
  return name
    ? { calls: [{ name: 'load_artifacts', input: { names: [name], offset: Number(offset) } }] }
    : 'All is well.'
})

const read_log = tool({
  description: 'Reads the server log.',
  inputSchema: { type: 'object' },
  execute: () => Array.from({ length: 1000 }, (_, line) => `request ${line}: 200 OK`).join('\n'),
})

const agent = createAgent({ model, tools: { read_log }, toolsets: [artifactToolset({ maxResultChars: 100 })] })
console.log((await agent.generate('Check the log.', { owner: 'user-1' })).text)
console.log((await agent.artifacts({ owner: 'user-1' }).list()).items)
await agent.close()
