import { EventType, omitOptionalNulls, PROTOCOL_VERSION, type RunAgentInput } from '@ag-ui/core'
import { RunAgentInputSchema } from '@ag-ui/core/schemas'
import { readJson } from '../../http/body.js'
import { parse, route } from '../../http/route.js'
import type { Frame } from '../../http/sse.js'
import { streamTo } from '../../runs.js'
import { sessionOf, Target } from '../threads.js'
import { type Turn, takeTurn } from '../turn.js'
import { turnRequestOf } from './request.js'
import { AgUiWriter } from './writer.js'

async function* framesOf(input: RunAgentInput, { updates }: Turn): AsyncGenerator<Frame> {
  const { threadId, runId } = input
  const writer = new AgUiWriter(input)
  yield { data: { type: EventType.RUN_STARTED, threadId, runId, protocolVersion: PROTOCOL_VERSION } }
  for await (const update of updates) for (const data of writer.write(update)) yield { data }
}

export const agUiRoute = route({
  method: 'post',
  path: '/api/ag-ui',
  summary: 'Run a role or an agent over AG-UI. The body is a RunAgentInput',
  access: 'user',
  query: Target,
  body: 'application/json',
  replies: [[200, 'text/event-stream']],
  refusals: [404, 409, 410],
  async handle({ services, caller, query, request, admit }) {
    const isEdit = (path: readonly string[]): boolean => path[0] === 'resume' && path[3] === 'editedArgs'
    const body = omitOptionalNulls(
      await readJson({ request, admit }, services.limits.bodyBytes, isEdit),
      'RunAgentInput',
    )
    const input = (await parse(RunAgentInputSchema, body)) as RunAgentInput
    const asked = await turnRequestOf(input)
    const session = await sessionOf(services, caller, { ...query, id: input.threadId })
    const prepare = async () => {
      const turn = await takeTurn(services, caller, session, asked)
      return () => framesOf(input, turn)
    }
    return streamTo(services, caller, prepare, { 'x-session-code': session.id })
  },
})
