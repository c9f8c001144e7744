// Runs the client scenarios of the MCP conformance suite. It needs Node 24 and a build.
import { spawnSync } from 'node:child_process'

const AUTH = [
  'metadata-default',
  'metadata-var1',
  'metadata-var2',
  'metadata-var3',
  'basic-cimd',
  'pre-registration',
  'scope-from-www-authenticate',
  'scope-from-scopes-supported',
  'scope-omitted-when-undefined',
  'scope-step-up',
  'scope-retry-limit',
  'token-endpoint-auth-basic',
  'token-endpoint-auth-post',
  'token-endpoint-auth-none',
  'resource-mismatch',
  'offline-access-scope',
  'offline-access-not-supported',
  'client-credentials-basic',
  'client-credentials-jwt',
  '2025-03-26-oauth-metadata-backcompat',
  '2025-03-26-oauth-endpoint-fallback',
].map((name) => `auth/${name}`)
const SCENARIOS = ['initialize', 'tools_call', 'elicitation-sep1034-client-defaults', 'sse-retry', ...AUTH]
const SUITE = 'node_modules/@modelcontextprotocol/conformance/dist/index.js'

const failed = SCENARIOS.filter((scenario) => {
  const args = [SUITE, 'client', '--command', 'node test/mcp/conformance-client.mjs', '--scenario', scenario]
  return spawnSync(process.execPath, args, { stdio: 'inherit' }).status !== 0
})
console.log(`MCP conformance: ${SCENARIOS.length - failed.length} of ${SCENARIOS.length} scenarios`, ...failed)
process.exitCode = failed.length === 0 ? 0 : 1
