import { inspect } from 'node:util'
import { createAnthropic } from '@ai-sdk/anthropic'
import { createOpenAI } from '@ai-sdk/openai'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { type AgentOptions, createAgent, openStore, prefixTools, promptTool, withCallback } from '../../src/index.js'
import { mcpToolset } from '../../src/mcp/toolset.js'
import { scriptedModel } from '../../src/testing/index.js'
import { testAgent } from '../support/agents.js'

const KEY = 'sk-very-secret-'
const inputSchema = { type: 'object' }
const url = (id: string): string => `http://127.0.0.1:1/${id}`
const named = (id: string) => ({ name: 'm', baseURL: url('v1'), apiKey: KEY + id })
const member = (id: string) => testAgent({ name: 'member', model: named(id) })

/** Each gives options that depend on `id` in one key or address only. */
const VARIANTS: Record<string, (id: string) => Partial<AgentOptions>> = {
  'the key': (id) => ({ model: named(id) }),
  'the address': (id) => ({ model: { ...named(''), baseURL: url(id) } }),
  'a header': (id) => ({ model: { ...named(''), headers: { 'x-tenant': KEY + id } } }),
  'the key in the environment': (id) => {
    vi.stubEnv('OPENAI_API_KEY', KEY + id)
    return { model: 'openai:m' }
  },
  'the key under the text protocol': (id) => ({ model: { ...named(id), toolProtocol: 'text' } }),
  "a fallback's key": (id) => ({ model: [named(''), named(id)] }),
  "a packaged provider's key": (id) => ({ model: { ...named(id), provider: 'anthropic' } }),
  "a packaged provider's address": (id) => ({ model: { ...named(''), provider: 'anthropic', baseURL: url(id) } }),
  "an AI SDK model's key": (id) => ({ model: createOpenAI({ apiKey: KEY + id })('m') }),
  "an AI SDK model's url": (id) => ({ model: createOpenAI({ apiKey: KEY, baseURL: url(id) })('m') }),
  "an AI SDK model's baseURL": (id) => ({ model: createAnthropic({ apiKey: KEY, baseURL: url(id) })('m') }),
  "a team member's key": (id) => ({ team: [member(id)] }),
  "a sub-agent's key": (id) => ({ tools: { ask: member(id).asTool() } }),
  "a prompt tool's key": (id) => ({ tools: { ask: promptTool({ inputSchema, prompt: 'Hi', model: named(id) }) } }),
  "a key in a tool's defaults": (id) => ({ tools: { send: { inputSchema, defaults: { key: KEY + id } } } }),
  "a callback's address": (id) => ({
    tools: { send: withCallback({ inputSchema }, { url: url(id), secret: 'a'.repeat(32) }) },
  }),
  "an MCP server's key": (id) => ({
    toolsets: [prefixTools(mcpToolset({ url: url('mcp'), headers: { authorization: KEY + id } }), 'mcp_')],
  }),
  'the key for embeddings': (id) => ({ memory: { embeddings: named(id) } }),
}

afterEach(() => {
  vi.unstubAllEnvs()
})

describe('two agents of one name on one store', () => {
  it.each(Object.entries(VARIANTS))('are told apart by %s, which is never shown', (_, variant) => {
    const shared = { model: scriptedModel([]), store: openStore() }
    const first = testAgent({ ...shared, ...variant('a') })
    testAgent({ ...shared, ...variant('a') })
    let refusal: unknown
    try {
      void createAgent({ ...shared, ...variant('b') }).close()
    } catch (error) {
      refusal = error
    }
    expect(refusal).toMatchObject({ code: 'invalid-option', message: expect.stringMatching(/different agent/) })
    expect(inspect([refusal, first], { depth: 10, showHidden: true })).not.toContain(KEY)
  })
})
