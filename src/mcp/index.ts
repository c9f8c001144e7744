export type { CallerHeaders, OAuthOptions } from '../oauth/options.js'
export { mcpToolsets } from './config.js'
export type { McpOptions, McpServer, McpToolInfo } from './options.js'
export { mcpToolset } from './toolset.js'
