import { type ToolContext, ToolResult } from '../core/tool.js'
import { BodyReader, chunksOf, isBytes, isStream, joined } from './bodies.js'
import { unusableOutput } from './output.js'

type Context = Pick<ToolContext, 'emit' | 'abortSignal'>

/**
 * What a tool returned, once it is whole. Each value that a generator yields is emitted as progress.
 * Its result is what it returns, or else the last thing that it yielded.
 */
export async function drain(returned: unknown, context: Context): Promise<unknown> {
  const value = await returned
  if (typeof value !== 'object' || value === null || !(Symbol.asyncIterator in value)) return value
  if (isStream(value)) return drainStream(value, context)
  const iterator = (value as AsyncIterable<unknown>)[Symbol.asyncIterator]()
  let last: unknown
  try {
    for (;;) {
      const step = await iterator.next()
      if (step.done) return step.value === undefined ? last : step.value
      context.abortSignal.throwIfAborted()
      last = step.value
      context.emit(last)
    }
  } finally {
    await iterator.return?.()
  }
}

/** A stream of bytes or text gives all of them. A stream of other values is read as a generator is. */
async function drainStream(stream: Parameters<typeof chunksOf>[0], context: Context): Promise<unknown> {
  const reader = new BodyReader('The stream')
  const pieces: unknown[] = []
  let last: unknown
  for await (const chunk of chunksOf(stream, context.abortSignal)) {
    if (!isBytes(chunk)) context.emit(chunk)
    if (!isBytes(chunk) && typeof chunk !== 'string') last = chunk
    else {
      try {
        pieces.push(reader.counted(chunk))
      } catch (fault) {
        // Return the error: throwing it would make the runtime retry the tool.
        return new ToolResult({ error: unusableOutput(fault) })
      }
    }
  }
  const whole = joined(pieces, stream)
  if (last !== undefined || typeof whole === 'string' || Array.isArray(whole)) return last ?? whole
  return new File([whole.bytes as Uint8Array<ArrayBuffer>], whole.name ?? '', { type: whole.label })
}
