export { type CodeToolOptions, codeTool } from './code-tool.js'
export type { ProgramLimits } from './protocol.js'
