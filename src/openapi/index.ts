export type { CallerHeaders, OAuthOptions } from '../oauth/options.js'
export type { OpenapiOperation, OpenapiOptions } from './options.js'
export { openapiToolset } from './toolset.js'
