import type { ModelRequest, ToolSpec } from '../core/model.js'
import { badRequest } from './failures.js'

export function checkToolChoice({ tools, toolChoice = 'auto' }: ModelRequest): void {
  if (toolChoice === 'auto' || toolChoice === 'none') return
  if (tools.some(({ name }) => toolChoice === 'required' || name === toolChoice.name)) return
  throw badRequest(`toolChoice ${JSON.stringify(toolChoice)} asks for a tool that is not on offer.`)
}

export function checkToolCount(tools: readonly ToolSpec[], most: number): void {
  if (tools.length <= most) return
  throw badRequest(
    `${tools.length} tools are on offer, and the limit is ${most}. Offer fewer, or raise model.maxTools.`,
  )
}
