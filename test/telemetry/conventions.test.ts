import { expect, test } from 'vitest'
import { modelOf } from '../../src/telemetry/conventions.js'

test.each([
  ['openai-responses', 'openai'],
  ['openai.responses', 'openai'],
  ['openai-compatible', 'openai-compatible'],
  ['anthropic.messages', 'anthropic'],
  ['azure.chat', 'azure.ai.openai'],
  ['google.generative-ai', 'gcp.gemini'],
  ['vertex', 'gcp.vertex_ai'],
  ['google.vertex.chat', 'gcp.vertex_ai'],
  ['googleVertex.anthropic.messages', 'gcp.vertex_ai'],
  ['amazon-bedrock', 'aws.bedrock'],
  ['mistral.chat', 'mistral_ai'],
  ['xai.responses', 'x_ai'],
  ['groq.chat', 'groq'],
])('the provider %s is reported as %s', (ours, provider) => {
  expect(modelOf(`${ours}:qwen3:8b`)).toEqual({ provider, name: 'qwen3:8b' })
})
