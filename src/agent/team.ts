import { ToolyardError } from '../core/errors.js'
import type { Tool } from '../core/tool.js'
import type { Toolset } from '../core/toolset.js'
import type { AgentConfig, AgentDefinition } from './config.js'

/** The lead's definition. Every member gets a tool to hand the conversation to any other. */
export function teamOf(
  lead: AgentConfig,
  define: (member: AgentConfig, extra: readonly Toolset[]) => AgentDefinition,
): AgentDefinition {
  const members = [lead, ...lead.team]
  const team = new Map<string, AgentDefinition>()
  for (const member of members) {
    if (team.has(member.name)) throw new ToolyardError('invalid-option', `team has two agents named "${member.name}".`)
    const tools = { hand_over: handOverTool(members.filter((other) => other !== member)) }
    team.set(member.name, { ...define(member, [{ name: 'team', tools: () => tools }]), team })
  }
  return team.get(lead.name) as AgentDefinition
}

function handOverTool(others: readonly AgentConfig[]): Tool<{ agent: string }> {
  const list = others.map((other) => [`- ${other.name}`, other.options().description].filter(Boolean).join(': '))
  return {
    description: `Hands the conversation to an agent that suits it better, which answers from then on.\n${list.join('\n')}`,
    inputSchema: {
      type: 'object',
      properties: { agent: { type: 'string', enum: others.map(({ name }) => name) } },
      required: ['agent'],
    },
    effect: 'idempotent',
    execute({ agent }, context) {
      context.handOver(agent)
      return `The agent "${agent}" has the conversation now.`
    },
  }
}
