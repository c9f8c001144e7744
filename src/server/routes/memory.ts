import { z } from 'zod'
import type { JsonObject } from '../../core/json.js'
import type { Memory } from '../../core/store/memory.js'
import { guardedMemory } from '../../runtime/guards/results.js'
import type { Caller } from '../config.js'
import { guardText } from '../guard-text.js'
import { route } from '../http/route.js'
import { AnyObject, Time, wholeNumber } from '../http/schemas.js'
import type { Services } from '../services.js'

const Entry = z.object({ id: z.string(), text: z.string(), metadata: AnyObject.optional(), createdAt: Time })

const Found = z
  .object({ mode: z.enum(['semantic', 'keyword']), items: z.array(Entry.extend({ score: z.number() })) })
  .meta({ id: 'MemorySearch' })

const memoryOf = ({ backend }: Services, { id }: Caller): Memory => backend.main.agent.memory({ owner: id })

const memoryToWrite = (services: Services, caller: Caller): Memory =>
  guardedMemory(memoryOf(services, caller), (text) => guardText(services.backend.main, caller, text))

export const memoryRoutes = [
  route({
    method: 'get',
    path: '/api/memory',
    summary: 'Search your memory, best first',
    access: 'user',
    query: z.object({ query: z.string(), limit: wholeNumber(1, 100).optional() }),
    replies: [[200, Found]],
    async handle({ services, caller, query: { query, limit } }) {
      const { mode, entries: items } = await memoryOf(services, caller).search(query, { limit })
      return { mode, items }
    },
  }),
  route({
    method: 'post',
    path: '/api/memory',
    summary: 'Remember a text. The same text again adds nothing',
    access: 'user',
    body: z.strictObject({ text: z.string(), metadata: AnyObject.optional() }),
    replies: [[201, Entry.meta({ id: 'MemoryEntry' })]],
    handle: ({ services, caller, body: { text, metadata } }) =>
      memoryToWrite(services, caller).remember(text, { metadata: metadata as JsonObject | undefined }),
  }),
  route({
    method: 'delete',
    path: '/api/memory/{id}',
    summary: 'Forget an entry, if you have it',
    access: 'user',
    replies: [[204, null]],
    handle: ({ services, caller, params }) => memoryOf(services, caller).forget(params.id),
  }),
]
