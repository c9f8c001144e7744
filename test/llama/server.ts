import { describe, it } from 'vitest'
import { serve } from '../models/server.js'
import { samplingFor } from './vocabulary.mjs'

const BASE_URL = process.env.TOOLYARD_TEST_LLAMA

/** Declares a suite that needs the server. Without the server it says that it skipped, which fails in CI. */
export function describeOnLlama(title: string, suite: () => void) {
  describe(`${title} on llama.cpp`, () => {
    if (BASE_URL) return suite()
    it('needs TOOLYARD_TEST_LLAMA', ({ skip }) => {
      if (process.env.CI === 'true') throw new Error('TOOLYARD_TEST_LLAMA must be set in CI')
      console.warn(`Skipped "${title}" on llama.cpp: TOOLYARD_TEST_LLAMA is not set`)
      skip()
    })
  })
}

/** A call as the templates write it. */
export const callText = (name: string, input: object = {}) =>
  `<tool_call>${JSON.stringify({ name, arguments: input })}</tool_call>`

type Reply = string | ((request: any) => string)

/**
 * A loopback relay to the model that has this template. The relay names the model and adds the sampling settings that
 * make it write the next reply; the last reply repeats. All else passes unchanged, in both directions.
 */
export async function llama(template: 'strict' | 'lenient' | 'no-tools', ...replies: Reply[]) {
  const accepted: any[] = []
  const refused: { status: number; message: string }[] = []
  const { origin, requests } = await serve(async (response) => {
    const request = requests.at(-1)!.body
    const reply = replies[accepted.length] ?? replies.at(-1)!
    const sampling = samplingFor(typeof reply === 'string' ? reply : reply(request))
    const body = JSON.stringify({ ...request, ...sampling, model: template })
    const answer = await fetch(`${BASE_URL}/chat/completions`, { method: 'POST', body })
    if (answer.ok) accepted.push(request)
    else refused.push({ status: answer.status, message: await answer.clone().text() })
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type')! })
    for await (const chunk of answer.body!) response.write(chunk)
    response.end()
  })
  return { model: { name: template, baseURL: origin }, accepted, refused }
}

export const rolesOf = (request: any): string[] => request.messages.map(({ role }: any) => role)
