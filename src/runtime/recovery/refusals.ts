import { ToolyardError } from '../../core/errors.js'

/** What a refusal's words or code point to. It only says what to try first: a request that goes through decides. */
export type Cause = 'length' | 'filter' | 'images' | 'files' | 'turns' | 'reasoning' | 'schemas' | 'instructions'

export interface Refusal {
  readonly error: ToolyardError
  readonly cause?: Cause
  /** An outage can end, and a filter can judge otherwise the next time. Any change would then seem to have worked. */
  readonly mayPass: boolean
}

const KNOWN_WORDINGS: readonly (readonly [Cause, RegExp])[] = [
  ['files', /(image|file|pdf|media|audio|document).{0,40}(format|type|size|exceed|too large|corrupt|decod|格式|大小)/i],
  [
    'images',
    /unknown variant .image|(not|n't) support.{0,20}(image|vision|multimodal)|(image input|image_url|images?|vision) (is|are) (not|only) supported|support image input|not a multimodal|不支持.{0,6}(图片|图像|多模态)/i,
  ],
  ['files', /(invalid|unsupported|process|download).{0,20}(image|file|pdf)|图片/i],
  ['instructions', /system (role|message|prompt)s? (is |are )?not supported|developer instruction is not enabled/i],
  ['turns', /must alternate|single tool.call|unexpected role|successive user|consecutive (user|assistant)/i],
  ['reasoning', /signature|thinking.{0,10}block|encrypted.content|required .{0,20}item|item with id/i],
  ['schemas', /json.?schema|invalid schema|input_schema|function_declarations/i],
]

/** A gateway's filter may answer with a 403, which otherwise means that the key is not allowed. */
const MODERATION = /moderation|flagged|审核|违规/i

/** A wrong address or a model that does not exist is answered with these, whatever the request holds. */
const NOT_ABOUT_THE_BODY = /^(3..|40[45]|410|501)$/

/** The error as a refusal, if something in the history may have caused it. */
export function refusalIn(error: unknown): Refusal | undefined {
  if (!(error instanceof ToolyardError)) return undefined
  const { code, message, providerStatus: status } = error
  // A body that is too large may be so for its files as well as for its text.
  if (code === 'context-length') return { error, cause: status === 413 ? undefined : 'length', mayPass: false }
  const isFlagged = status === 403 && MODERATION.test(message)
  if (code === 'filtered' || isFlagged) return { error, cause: 'filter', mayPass: true }
  if (code !== 'bad-request' && !(code === 'unavailable' && status === 500)) return undefined
  const cause = KNOWN_WORDINGS.find(([, wording]) => wording.test(message))?.[0]
  if (!cause && NOT_ABOUT_THE_BODY.test(String(status))) return undefined
  return { error, cause, mayPass: code === 'unavailable' && !cause }
}

/** Counts, times and request ids differ from one refusal to the next, so words with digits are left out. */
export function sameWording(a: Refusal, b: Refusal): boolean {
  const wordsOf = ({ error }: Refusal): string =>
    error.message
      .split(/[^\p{L}\d_-]+/u)
      .filter((word) => !/\d/.test(word))
      .join(' ')
  return wordsOf(a) === wordsOf(b)
}
