import { vi } from 'vitest'
import { againWithCurrentMajors } from '../../support/current-majors.js'

vi.mock('ai', () => import('ai-7'))
vi.mock('@ai-sdk/amazon-bedrock', () => import('ai-sdk-amazon-bedrock-5'))
vi.mock('@ai-sdk/anthropic', () => import('ai-sdk-anthropic-4'))
vi.mock('@ai-sdk/google', () => import('ai-sdk-google-4'))
vi.mock('@ai-sdk/google-vertex', () => import('ai-sdk-google-vertex-5'))
vi.mock('@ai-sdk/google-vertex/anthropic', () => import('ai-sdk-google-vertex-5/anthropic'))
vi.mock('@ai-sdk/openai', () => import('ai-sdk-openai-4'))

againWithCurrentMajors({
  providers: () => import('./providers.test.js'),
  'round trips': () => import('./round-trip.test.js'),
  'paused turns': () => import('./paused.test.js'),
  Claude: () => import('./claude.test.js'),
  'large numbers': () => import('./numbers.test.js'),
  tools: () => import('../../tools/ai-sdk.test.js'),
  useChat: () => import('../../server/protocols/chat.test.js'),
})
