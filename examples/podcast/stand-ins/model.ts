import { setTimeout as pause } from 'node:timers/promises'
import type { Model, ModelRequest } from 'toolyard'
import { chooseCover, chooseMusic, chooseSpeech, readIntention } from './choices.js'
import { chat, writeScript } from './writing.js'

/** Stands in for a language model. It reads only the tagged fields of the prompts, and answers by a few rules. */
export const standInModel: Model = {
  id: 'stand-in:rules',
  maxRetries: 0,
  async respond(request, { abortSignal, onDelta }) {
    const text = replyTo(request)
    for (const piece of text.match(/.{1,16}/gsu) ?? []) {
      await pause(5, undefined, { signal: abortSignal })
      onDelta({ type: 'text', text: piece })
    }
    return { text, calls: [] }
  },
}

/** The fields that the answer must have tell which tool is asking. */
const CHOICES = { intent: readIntention, colour: chooseCover, bpm: chooseMusic, lines: chooseSpeech }

function replyTo({ messages, outputSchema }: ModelRequest): string {
  const content = messages.findLast(({ role }) => role === 'user')?.content ?? ''
  const prompt = typeof content === 'string' ? content : ''
  const fields = Object.fromEntries(
    [...prompt.matchAll(/^<(\w+)>(.*?)<\/\1>$/gms)].map(([, name, text]) => [name, text]),
  )
  const asked = Object.keys(outputSchema?.properties ?? {})
  const choose = Object.entries(CHOICES).find(([field]) => asked.includes(field))?.[1]
  if (choose) return JSON.stringify(choose(fields))
  return 'topic' in fields ? writeScript(fields) : chat(prompt)
}
