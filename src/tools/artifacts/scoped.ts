import { ToolyardError } from '../../core/errors.js'
import type { ArtifactRepository, Artifacts, DataScope } from '../../core/store/artifacts.js'
import { essenceOf, mediaTypeOf } from '../../support/media-types.js'
import { checkOptions, is, type Rule } from '../../support/options.js'
import { charsetOf } from '../../support/text-files.js'

const LARGEST = 32 * 1024 * 1024
const LONGEST_NAME = 1024
const INPUT = { code: 'invalid-input' } as const

const MEDIA_TYPE: Rule = {
  expected: "a media type such as 'text/csv'",
  test: (value) => is.id.test(value) && /^[\w.+-]+\/[\w.+-]+\s*(;.*)?$/.test(value as string),
}

/** The artifacts of one owner or thread. It validates the callers' arguments. */
export function artifactsOf(repository: ArtifactRepository, scope: DataScope): Artifacts {
  return {
    save(name, content, options = {}) {
      checkOptions(options, { mediaType: MEDIA_TYPE }, INPUT)
      const label = labelOf(name)
      const data = bytesOf(content)
      const mediaType = typeOf(label, data, options.mediaType?.toLowerCase() ?? '', typeof content === 'string')
      return repository.save(scope, { name: label, mediaType, data })
    },
    load(name, options = {}) {
      checkOptions(options, { version: is.positive }, INPUT)
      return repository.load(scope, labelOf(name), options.version)
    },
    list(query = {}) {
      checkOptions(query, { limit: is.positive, cursor: is.text }, INPUT)
      return repository.list(scope, query)
    },
    delete: (name) => repository.delete(scope, labelOf(name)),
  }
}

function labelOf(name: unknown): string {
  if (typeof name !== 'string' || !name.trim()) throw badName('must be a string that is not blank')
  if (name.length > LONGEST_NAME) throw badName(`has ${name.length} characters; the limit is ${LONGEST_NAME}`)
  if (/[\p{Cc}\p{Cs}]/u.test(name)) throw badName('cannot hold a line break, a control character or half a character')
  // macOS writes file names in decomposed Unicode (NFD), and models write composed Unicode (NFC).
  return name.normalize('NFC')
}

function badName(problem: string): ToolyardError {
  return new ToolyardError('invalid-input', `An artifact's name ${problem}.`)
}

function bytesOf(content: unknown): Uint8Array {
  if (typeof content !== 'string' && !(content instanceof Uint8Array)) {
    throw new ToolyardError('invalid-input', "An artifact's data must be a string or a Uint8Array.")
  }
  const size = Buffer.byteLength(content)
  if (size > LARGEST) throw new ToolyardError('too-large', `The artifact has ${size} bytes; the limit is ${LARGEST}.`)
  return typeof content === 'string' ? Buffer.from(content) : content
}

/** Keeps the given media type, with its parameters, if it matches the content. Otherwise the type is detected. */
function typeOf(name: string, data: Uint8Array, given: string, isString: boolean): string {
  // A string is saved as UTF-8, whichever charset it was once in.
  const stated = isString && (charsetOf(given) ?? 'utf-8') !== 'utf-8' ? essenceOf(given) : given
  const found = mediaTypeOf(data, stated, name)
  return essenceOf(found) === essenceOf(stated) ? stated : found
}
