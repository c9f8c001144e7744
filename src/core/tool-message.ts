import { asText } from './json.js'
import type { ToolMessage } from './messages.js'
import type { Call } from './state.js'

/** Follows another model's answer wherever a model reads it. */
export const CUT_SHORT = "[This answer is incomplete: a model's token limit cut it short.]"

/** What the model reads of a call that is settled, or detached. */
export function toolMessage({ id, name, input, approval, placement, settlement, detached }: Call): ToolMessage {
  if (detached) {
    const note = 'It runs in the background, and its outcome will come as a later message. Do not start it again.'
    return { role: 'tool', callId: id, name, content: JSON.stringify({ taskId: id, status: 'started', note }) }
  }
  const { outcome, output, files, error, content: shown } = settlement ?? {}
  const lines = [
    approval === 'edited' && `The approver changed the input to ${JSON.stringify(input)}.`,
    approval === 'as-proposed' &&
      placement?.gate?.input !== undefined &&
      `It was approved as ${JSON.stringify(input)}.`,
    error !== undefined && (outcome === 'error' ? `Error: ${error}` : error),
    shown ?? (output !== undefined && output !== error && asText(output)),
  ]
  const content = lines.filter((line) => line !== false).join('\n')
  return { role: 'tool', callId: id, name, content, files, isError: outcome !== 'ok' }
}
