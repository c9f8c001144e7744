import type { Receipt } from '../../core/accept.js'
import { type OnInexact, parseJson, TOO_LARGE } from '../../core/exact-json.js'
import { asText, type Json } from '../../core/json.js'
import type { PendingCall } from '../../core/result.js'
import { signInOf } from '../../core/sign-in.js'
import type { Agent } from '../../index.js'
import { describeIssues } from '../../schema/schema.js'
import { oneLine, terminal } from '../terminal.js'

/** Resolves to undefined if the user leaves the question unanswered. */
export type Ask = (prompt: string, draft?: string) => Promise<string | undefined>

const BY = { by: 'cli' }
const WITHDRAW = /^(?:w|withdraw|撤回)$/i
const CHOICE = /^(?:(y|yes|是|同意)|(e|edit|修改)(?:\s+(.+))?|(n|no|否|拒绝)(?:[\s,:，：]+(.+))?)$/is

/** Asks until the call has an answer, or the user leaves the question. */
export async function answer(agent: Agent, call: PendingCall, ask: Ask): Promise<void> {
  const approval = call.waitingFor === 'approval'
  // Never shortened: what is approved must have been seen.
  const subject = `${oneLine(call.name)} ${JSON.stringify(call.input)}`
  const signIn = signInOf(call)
  const need = signIn
    ? `you to sign in to ${oneLine(signIn.server)}`
    : approval
      ? 'your approval'
      : 'its result from you'
  terminal.line(`? ${subject} needs ${need}`, 'yellow')
  if (call.summary) terminal.line(`  ${oneLine(call.summary, call.summary.length)}`, 'yellow')
  const note = call.reason ?? signIn?.url ?? call.prompt
  if (note !== undefined) terminal.line(`  ${asText(note)}`, 'yellow')
  if (!approval && call.schema) terminal.line(`  It must fit ${oneLine(JSON.stringify(call.schema), 600)}`, 'dim')
  for (;;) {
    const receipt = await (signIn ? completeSignIn : approval ? decide : supply)(agent, call, ask)
    if (!receipt || receipt.status === 'accepted' || receipt.status === 'duplicate') return
    if (receipt.status !== 'invalid') {
      return terminal.line(
        `  ${receipt.status === 'expired' ? 'Its deadline has passed.' : 'It was settled elsewhere.'}`,
        'red',
      )
    }
    terminal.line(`  Not accepted: ${describeIssues(receipt.issues ?? [])}`, 'red')
  }
}

async function decide(agent: Agent, call: PendingCall, ask: Ask): Promise<Receipt | undefined> {
  const line = await ask(
    `  Approve? [y]es, [e]dit, [n]o${call.background ? ', [w]ithdraw, or Enter to leave it' : ''}: `,
  )
  if (line === undefined || (call.background && !line)) return undefined
  if (call.background && WITHDRAW.test(line)) return agent.withdraw(call.id, BY)
  const [, yes, edit, edited, no, why] = CHOICE.exec(line) ?? []
  if (yes) return agent.approve(call.id, BY)
  if (no) {
    const reason = why ?? (await ask('  Reason (Enter for none): '))
    return reason === undefined ? undefined : agent.deny(call.id, { ...BY, reason: reason || undefined })
  }
  if (!edit) return invalid(call.background ? 'answer y, e, n or w' : 'answer y, e or n, or /cancel to stop the run')
  const text = edited ?? (await ask('  Input: ', JSON.stringify(call.input)))
  if (text === undefined) return undefined
  const inexact: string[] = []
  const input = parse(text, (digits) => inexact.push(digits))
  if (inexact.length > 0) return invalid(`${inexact[0]}: ${TOO_LARGE}`)
  return input === undefined ? invalid('that is not JSON') : agent.approve(call.id, { ...BY, input })
}

async function completeSignIn(agent: Agent, call: PendingCall, ask: Ask): Promise<Receipt | undefined> {
  const line = await ask('  Open the link, then paste the address that you come back to, or [n]o: ')
  if (line === undefined) return undefined
  if (CHOICE.exec(line)?.[4]) return agent.resolve(call.id, null, { ...BY, isError: true })
  const receipt = await agent.completeSignIn(line, BY)
  return receipt.status === 'unknown-call' ? invalid('that is not the address that this link leads back to') : receipt
}

async function supply(agent: Agent, call: PendingCall, ask: Ask): Promise<Receipt | undefined> {
  const line = await ask('  Result (text, JSON, or /fail REASON): ')
  if (line === undefined) return undefined
  if (!line) return invalid('type a result, or /cancel to stop the run')
  const failure = /^\/fail(?:\s+(.*))?$/i.exec(line)
  if (failure) return agent.resolve(call.id, failure[1] ?? 'The user gave no result.', { ...BY, isError: true })
  const json = parse(line)
  if (json === undefined) return agent.resolve(call.id, line, BY)
  const receipt = await agent.resolve(call.id, json, BY)
  // 42 may be meant as text.
  return receipt.status === 'invalid' && !/^[{["]/.test(line) ? agent.resolve(call.id, line, BY) : receipt
}

function parse(text: string, onInexact?: OnInexact): Json | undefined {
  try {
    return parseJson(text, onInexact)
  } catch {
    return undefined
  }
}

function invalid(message: string): Receipt {
  return { status: 'invalid', issues: [{ path: '', message }] }
}
