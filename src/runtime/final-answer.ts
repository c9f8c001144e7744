import type { Policy } from '../core/definition.js'
import type { Draft } from '../core/events/index.js'
import type { Ending } from '../core/events/run.js'
import { LIMITS } from '../core/limits.js'
import type { Run } from '../core/state.js'
import { directCalls } from '../core/state.js'
import { correctionPrompt, readJsonReply } from '../schema/json-reply.js'
import { mintId } from '../support/ids.js'
import { toJson } from '../support/to-json.js'
import type { Job } from './job.js'
import { checkInTime } from './timed.js'

/** Ends the run, unless its answer breaks the output schema and the model has a try left. */
export async function finish(job: Job, run: Run, { outputSchema }: Policy, ending: Ending): Promise<Draft[]> {
  const { status, text, error, exitedLoop } = ending
  const output = toJson(ending.output, "The strategy's output")
  const ended = { type: 'run.ended', runId: run.id, status, text, output, error, exitedLoop } as const
  if (!outputSchema || status !== 'done' || exitedLoop || run.call || directCalls(run.steps?.last)) return [ended]

  const answer = output === undefined ? (text ?? run.steps?.last.text ?? '') : JSON.stringify(output)
  const read = await readJsonReply(answer, (value) => checkInTime(job.desk, outputSchema, value))
  if ('output' in read) return [{ ...ended, output: read.output }]
  if (run.corrections >= LIMITS.corrections) {
    const message = `After ${LIMITS.corrections + 1} tries, the model's answer does not fit outputSchema: ${read.problem}`
    return [{ ...ended, status: 'failed', output: undefined, error: { code: 'invalid-output', message } }]
  }
  const messages = [{ role: 'user', content: correctionPrompt(read.problem) }] as const
  return [{ type: 'message.received', runId: run.id, messageId: mintId('msg'), messages, synthetic: true }]
}
