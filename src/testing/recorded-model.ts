import { ToolyardError } from '../core/errors.js'
import { type Message, textOf, type UserMessage } from '../core/messages.js'
import type { ModelRequest } from '../core/model.js'
import type { RecordedReply, Recording } from '../core/recording.js'
import { checkRecording } from '../schema/recording.js'
import { playing, type ScriptedModel } from './scripted-model.js'

export interface RecordedModel extends ScriptedModel {
  /** The user's message that began each run, to send again. */
  readonly inputs: readonly UserMessage[]
  /** How many steps have not been asked for yet. */
  readonly remaining: number
}

interface Line {
  /** The last thing that was said in the user's role. */
  readonly prompt: string
  readonly hadTools: boolean
  readonly reply: RecordedReply
}

/** A model that gives a recording's replies, whatever the tools return this time. It needs no network. */
export function recordedModel(given: unknown): RecordedModel {
  const recording = checkRecording(given)
  const steps = linesOf(recording)
  const others = recording.otherReplies.map((other): Line => ({ ...other, hadTools: false }))

  /** Sub-agents and tools ask in no fixed order, so a line with the same prompt comes before the next in order. */
  function take({ messages, tools }: ModelRequest): Line | undefined {
    const prompt = promptIn(messages)
    const isOther = tools.length === 0 && others.length > 0
    for (const lines of isOther ? [others, steps] : [steps]) {
      const at = lines.findIndex((line) => line.prompt === prompt && !(isOther && line.hadTools))
      if (at >= 0) return lines.splice(at, 1)[0]
    }
    return isOther && steps[0]?.hadTools !== false ? others.shift() : steps.shift()
  }

  const model = playing(
    async (request) => {
      const line = take(request)
      if (line) return structuredClone(line.reply)
      throw new ToolyardError('bad-request', `The recording ran out: all ${recording.steps.length} steps were played.`)
    },
    { id: 'recorded:model', maxRetries: 0 },
  )
  const inputs = recording.steps.flatMap(({ first, via, messages }) => {
    const last = messages.at(-1)
    return first && !via && last?.role === 'user' && !last.outcomeOf ? [last] : []
  })
  return {
    ...model,
    inputs,
    get remaining() {
      return steps.length
    },
  }
}

function linesOf({ steps }: Recording): Line[] {
  const said = ['']
  return steps.map(({ continues = 0, messages, prompt, tools, reply }) => {
    const heard = promptIn(messages) ?? said[continues] ?? ''
    said.push(heard)
    return { prompt: prompt ?? heard, hadTools: tools !== undefined, reply }
  })
}

function promptIn(messages: readonly Message[]): string | undefined {
  const said = messages.findLast((message) => message.role === 'user' && !message.outcomeOf)
  return said && textOf(said.content)
}
