import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { Tool } from '../core/tool.js'

/** A tool with its schemas' own types, from which an agent's results are typed. */
export type TypedTool<Input, Output, InputSchema, OutputSchema = undefined> = Tool<Input, Output> & {
  readonly inputSchema: InputSchema
  readonly outputSchema?: OutputSchema
}

/** The output type of a Standard Schema, or `Otherwise` for any other schema. */
export type OutputOr<S, Otherwise> = [S] extends [StandardSchemaV1] ? StandardSchemaV1.InferOutput<S> : Otherwise

/** The two options from which `context.config` takes its type: the schema if it has one, and else the defaults. */
export interface ConfigOptions<Defaults, ConfigSchema> {
  /** The default configuration. Every other source of configuration overrides it. */
  readonly defaults?: Defaults
  readonly configSchema?: ConfigSchema
}
