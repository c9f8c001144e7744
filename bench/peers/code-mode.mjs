import { experimental_runCodeMode as runCodeMode } from '@ai-sdk/code-mode'
import { jsonSchema, tool } from 'ai'

/** Runs the program directly, with no model and no store around it. */
export function runnerOf(js, { description, inputSchema, execute }, calls) {
  const tools = { order: tool({ description, inputSchema: jsonSchema(inputSchema), execute }) }
  const executionPolicy = { maxBridgeRequests: calls, maxInFlightBridgeRequests: calls }
  return () => runCodeMode({ js, tools, options: { executionPolicy } })
}
