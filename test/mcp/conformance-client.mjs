// The client that the MCP conformance suite drives: an agent that calls every tool and accepts every default.
import { createAgent, signInOf } from 'toolyard'
import { mcpToolset } from 'toolyard/mcp'
import { scriptedModel } from 'toolyard/testing'

const SAMPLES = { number: 2, integer: 2, string: 'text', boolean: true }
const inputFor = ({ properties = {} }) =>
  Object.fromEntries(Object.entries(properties).map(([name, { type }]) => [name, SAMPLES[type]]))

const model = scriptedModel(({ messages, tools = [] }) => {
  const called = messages.flatMap(({ calls = [] }) => calls.map(({ name }) => name))
  const left = tools.filter(({ name }) => !called.includes(name))
  return left.length === 0
    ? 'Done'
    : { calls: left.map(({ name, inputSchema }) => ({ name, input: inputFor(inputSchema) })) }
})
const { MCP_CONFORMANCE_SCENARIO: scenario = '', MCP_CONFORMANCE_CONTEXT: context = '{}' } = process.env
const given = JSON.parse(context)
const oauth = scenario.startsWith('auth/') && {
  grant: scenario.includes('client-credentials') ? 'client_credentials' : undefined,
  clientId: given.client_id,
  clientSecret: given.client_secret,
  privateKey: given.private_key_pem && { pem: given.private_key_pem, algorithm: given.signing_algorithm },
  // The suite expects this client id. Nothing fetches it.
  clientMetadataUrl: 'https://conformance-test.local/client-metadata.json',
}
const agent = createAgent({
  model,
  toolsets: [mcpToolset({ url: process.argv.at(-1), oauth })],
  oauth: { redirectUrl: 'http://127.0.0.1/callback' },
})

async function answer(call) {
  const signIn = signInOf(call)
  if (!signIn) return agent.resolve(call.id, {})
  const { headers } = await fetch(signIn.url, { redirect: 'manual' })
  return agent.completeSignIn(headers.get('location'))
}

let run = await agent.generate('Call every tool')
while (run.status === 'waiting') {
  const receipt = await answer(run.pending[0])
  if (receipt.status !== 'accepted') throw new Error(JSON.stringify(receipt))
  run = await agent.wait(run.threadId)
}
await agent.close()
console.log(JSON.stringify(run))
process.exitCode = run.status === 'done' && run.calls.every(({ outcome }) => outcome === 'ok') ? 0 : 1
