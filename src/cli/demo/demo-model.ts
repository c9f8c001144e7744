import { isRecord } from '../../core/json.js'
import { type Message, type ToolMessage, textOf } from '../../core/messages.js'
import type { Model, ModelReply, ModelRequest, ReplyCall, ToolSpec } from '../../core/model.js'
import { arithmeticIn, fillInput } from './fill-input.js'
import { isCue, nodeOf, playNode, TASK_DONE } from './rounds.js'
import { sampleOf } from './sample.js'
import { conceptsOf, isChinese } from './words.js'

const NAME_WEIGHT = 3
/** Rules need only the start of a request, and patterns are slow on a pasted book. */
const MAX_READ = 4000

/** Stands in for a language model: it matches the user's words against whatever tools are offered. */
export const demoModel: Model = {
  id: 'demo:rules',
  maxRetries: 0,
  async respond(request, { abortSignal, onDelta }) {
    abortSignal.throwIfAborted()
    const reply = replyTo(request)
    for (const text of reply.text.match(/\s*\S+|\s+/g) ?? []) onDelta({ type: 'text', text })
    for (const [index, { name, input }] of reply.calls.entries()) {
      onDelta({ type: 'call', index, name, text: JSON.stringify(input) })
    }
    return reply
  },
}

function replyTo({ instructions = '', messages, tools, toolChoice, outputSchema }: ModelRequest): ModelReply {
  const asked = messages.findLastIndex(({ role, content }) => role === 'user' && !isCue(textOf(content)))
  const said = textOf(messages[asked]?.content ?? '').trim()
  const chinese = isChinese(said)
  const latest = messages[asked]
  // The outcome of a background call names its tool, and would be taken for a new request.
  if (latest?.role === 'user' && latest.outcomeOf && !nodeOf(instructions))
    return say(`${latest.outcomeOf}: ${said.slice(said.indexOf('\n') + 1)}`)
  const results = messages.slice(asked + 1).filter(isResult)
  const reports = results.filter(({ name }) => name !== TASK_DONE).map((result) => report(result, chinese))
  const node = nodeOf(instructions)
  if (node) {
    const own = tools.filter(({ name }) => name !== TASK_DONE)
    return playNode(node, firstReply(said, own), reports, chinese)
  }
  if (reports.length > 0) return say(reports.join('\n\n'))
  if (outputSchema && tools.length === 0) return say(JSON.stringify(sampleOf(outputSchema, said.slice(-MAX_READ))))
  const offered = tools.filter(({ name }) => (isRecord(toolChoice) ? name === toolChoice.name : toolChoice !== 'none'))
  return firstReply(said, offered)
}

function firstReply(said: string, offered: readonly ToolSpec[]): ModelReply {
  const chinese = isChinese(said)
  if (said.length > MAX_READ) {
    return say(chinese ? `演示模型最多读 ${MAX_READ} 个字符。` : `The demo model reads at most ${MAX_READ} characters.`)
  }
  if (offered.length === 0) return say(quote(said, chinese))

  const calls: ReplyCall[] = []
  for (const clause of clausesOf(said, offered)) {
    const tool = bestTool(clause, offered)
    if (!tool) continue
    const { input, missing } = fillInput(tool, clause)
    if (missing.length > 0) {
      const form = `${tool.name} ${missing.map((name) => `${name}="…"`).join(' ')}`
      return say(chinese ? `还缺少信息，请这样说：${form}` : `I need more to go on. Say it like this: ${form}`)
    }
    calls.push({ name: tool.name, input })
  }
  return calls.length > 0 ? { text: '', calls } : say(help(offered, chinese))
}

/** Splits at "and" only if both sides are requests, and never in the text after a colon. */
function clausesOf(text: string, tools: readonly ToolSpec[]): string[] {
  const clauses = text.split(/,? (?:and then|then|and) |[;；]\s*|，?(?:然后|并且)/)
  const separate = clauses.every((clause) => bestTool(clause, tools)) && !/[:：{"“]/.test(clauses.slice(0, -1).join(''))
  return separate ? clauses : [text]
}

function bestTool(text: string, tools: readonly ToolSpec[]): ToolSpec | undefined {
  const named = tools.find(({ name }) => text === name || text.startsWith(`${name} `))
  if (named) return named
  // What follows a colon or stands in quotes is content, and says nothing of the tool.
  const command = text.split(/:\s|：|["“「{]/)[0] ?? ''
  const words = [...(arithmeticIn(command) ? ['calculate'] : []), ...conceptsOf(command)]
  const scored = tools.map((tool) => {
    const [name, description] = [conceptsOf(tool.name), conceptsOf(tool.description)]
    // Earlier words count for more: "remember the time" is about remembering.
    const points = words.map((word, at) =>
      name.has(word) ? NAME_WEIGHT + 1 / (at + 1) : Number(description.has(word)),
    )
    return { tool, score: points.reduce((sum, point) => sum + point, 0) }
  })
  const [best, ...others] = scored.filter(({ score }) => score > 1).sort((a, b) => b.score - a.score)
  if (!best || fillInput(best.tool, text).missing.length === 0) return best?.tool
  // "Show my notes" names no note to read, so it asks for their list.
  const lister = others.find(({ tool }) => conceptsOf(tool.name).has('list'))
  return lister && words.includes('read') ? lister.tool : best.tool
}

function report({ name, content, isError }: ToolMessage, chinese: boolean): string {
  if (isError) return chinese ? `${name} 没有成功：${content}` : `${name} did not succeed. ${content}`
  return chinese ? `${name} 的结果：${content}` : `${name} says: ${content}`
}

function help(tools: readonly ToolSpec[], chinese: boolean): string {
  const intro = chinese
    ? '我是基于规则的演示模型，只会按关键词挑选工具。'
    : 'I am a rule-based demo: I only match words to tools. '
  const list = tools.map(({ name, description }) => `- ${name}: ${description.split('\n')[0]}`)
  return [intro + (chinese ? '可用的工具：' : 'Ask for one of these:'), ...list].join('\n')
}

/** With no tool to call, as for a prompt tool, it shows what a real model would have been asked. */
function quote(said: string, chinese: boolean): string {
  const intro = chinese
    ? '我是基于规则的演示模型，不会写作。真实模型会回答以下内容：'
    : 'I am a rule-based demo, and cannot write. A real model would answer this:'
  return `${intro}\n\n${said.replace(/^/gm, '> ')}`
}

function isResult(message: Message): message is ToolMessage {
  return message.role === 'tool'
}

function say(text: string): ModelReply {
  return { text, calls: [] }
}
