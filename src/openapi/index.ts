export type { OpenapiOperation, OpenapiOptions } from './options.js'
export { openapiToolset } from './toolset.js'
