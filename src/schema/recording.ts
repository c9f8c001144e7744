import { z } from 'zod'
// This module loads on use, so esbuild defers Zod's start. It then starts Zod for other importers only if their entry
// point is deferred too, and the MCP packages use this one.
import 'zod/v4'
import { ToolyardError } from '../core/errors.js'
import { faultInHistory } from '../core/history/validity.js'
import { isRecord, nestsDeeperThan } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { RECORDING_FORMAT, RECORDING_VERSION, type Recording } from '../core/recording.js'

const Value = z
  .unknown()
  .refine((value) => value !== undefined, 'is missing')
  .refine(
    (value) => !nestsDeeperThan(value, LIMITS.payloadNesting),
    `nests deeper than ${LIMITS.payloadNesting} levels`,
  )
const Fields = z.record(z.string(), Value)
const Count = z.int().min(0)
const [Text, Flag] = [z.string().optional(), z.boolean().optional()]

const File = z.strictObject({ type: z.literal('file'), mediaType: z.string(), data: Text, url: Text, name: Text })
const Part = z.discriminatedUnion('type', [z.strictObject({ type: z.literal('text'), text: z.string() }), File])

const Message = z.discriminatedUnion('role', [
  z.strictObject({ role: z.literal('system'), content: z.string() }),
  z.strictObject({
    role: z.literal('user'),
    content: z.union([z.string(), z.array(Part)], 'must be text, or a list of text and file parts'),
    outcomeOf: Text,
  }),
  z.strictObject({
    role: z.literal('assistant'),
    content: z.string(),
    reasoning: Text,
    calls: z
      .array(z.strictObject({ id: z.string(), wireId: Text, name: z.string(), input: Value, echo: Value.optional() }))
      .optional(),
    model: Text,
    contextTokens: z.number().optional(),
    echo: Value.optional(),
  }),
  z.strictObject({
    role: z.literal('tool'),
    callId: z.string(),
    name: z.string(),
    content: z.string(),
    files: z.array(File).optional(),
    isError: Flag,
  }),
])

const Malformed = z.strictObject({ text: z.string(), problem: z.string() })

const Reply = z.strictObject({
  text: z.string(),
  reasoning: Text,
  calls: z.array(z.strictObject({ name: z.string(), input: Value, malformed: Malformed.optional() })),
  truncated: Flag,
  usage: z.looseObject({ inputTokens: z.number(), outputTokens: z.number(), cost: z.number().optional() }).optional(),
})

const Step = z.strictObject({
  step: Count,
  seq: Count,
  first: Flag,
  caller: Count,
  via: z.array(z.strictObject({ speaker: Text, tool: z.string(), agent: z.string() })).optional(),
  speaker: Text,
  state: Fields.optional(),
  continues: Count.optional(),
  messages: z.array(Message),
  prompt: Text,
  stepInstructions: Count.optional(),
  aside: Flag,
  toolChoice: z.union([z.enum(['auto', 'none', 'required']), z.strictObject({ name: z.string() })]).optional(),
  model: z.string(),
  settings: Fields.optional(),
  instructions: Count.optional(),
  tools: Count.optional(),
  reply: Reply,
  elapsedMs: z.number(),
})

const Whole = z.strictObject({
  format: z.literal(RECORDING_FORMAT),
  version: z.literal(RECORDING_VERSION),
  threadId: z.string(),
  agent: z.string(),
  masked: z.record(z.string(), Count).optional(),
  callers: z.array(
    z.strictObject({
      owner: Text,
      permissions: z.array(z.string()).optional(),
      metadata: Fields.optional(),
      profile: Fields.optional(),
    }),
  ),
  instructions: z.array(z.string()),
  tools: z.array(z.array(z.looseObject({ name: z.string(), description: z.string(), inputSchema: z.looseObject({}) }))),
  steps: z.array(Step),
  otherReplies: z.array(z.strictObject({ prompt: z.string(), reply: Reply })),
})

/** Throws an error that names the first place that is wrong. */
export function checkRecording(value: unknown): Recording {
  if (!isRecord(value) || value.format !== RECORDING_FORMAT)
    throw faultAt('format', `must be "${RECORDING_FORMAT}". Make a recording with "toolyard threads export"`)
  if (typeof value.version === 'number' && value.version > RECORDING_VERSION)
    throw faultAt('version', `is ${value.version}, and this release reads up to ${RECORDING_VERSION}. Upgrade Toolyard`)
  const error = (issue: { input?: unknown }): string | undefined =>
    issue.input === undefined ? 'is missing' : undefined
  const [issue] = Whole.safeParse(value, { error }).error?.issues ?? []
  if (issue) throw faultAt(z.core.toDotPath(issue.path) || 'its top level', issue.message)
  const recording = value as unknown as Recording
  for (const at of recording.steps.keys()) checkStep(recording, at)
  return recording
}

function checkStep({ steps, callers, instructions, tools }: Recording, at: number): void {
  const { step, continues, messages, ...positions } = steps[at] as Recording['steps'][number]
  if (step !== at + 1) throw faultAt(`steps[${at}].step`, `is ${step}, and must be ${at + 1}. Is a step missing?`)
  if (continues !== undefined && (continues < 1 || continues >= step))
    throw faultAt(`steps[${at}].continues`, 'must be the number of an earlier step')
  const lists = { caller: callers, instructions, stepInstructions: instructions, tools }
  for (const [field, { length }] of Object.entries(lists)) {
    const position = positions[field as keyof typeof lists]
    if (position !== undefined && position >= length)
      throw faultAt(`steps[${at}].${field}`, `is position ${position} of a list that has ${length} items`)
  }
  // Every step's history is complete, so what a step adds must be complete by itself.
  const fault = (messages.length > 0 || !(continues || positions.prompt)) && faultInHistory(messages)
  if (fault) throw faultAt(`steps[${at}].messages`, fault)
}

function faultAt(path: string, problem: string): ToolyardError {
  const message = `The recording cannot be read at ${path}: ${problem.replace(/[^?]$/, '$&.')}`
  return new ToolyardError('invalid-input', message, { issues: [{ path, message: problem }] })
}
