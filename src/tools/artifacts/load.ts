import type { Artifact } from '../../core/store/artifacts.js'
import type { Tool } from '../../core/tool.js'
import type { FileInput } from '../../support/files.js'
import { mediaTypeOf, textIn } from '../../support/media-types.js'
import { tool, toolError, withFiles } from '../tool.js'
import { sliceText } from './text.js'

export const LOAD = 'load_artifacts'

const MOST_AT_ONCE = 10
/**
 * The total size of the files in one result. They stay in the history, and providers refuse a request that is too
 * large.
 */
const FILE_BYTES = 10 * 1024 * 1024
const VIEWABLE = /^(image\/(png|jpeg|gif|webp)|application\/pdf)\b/

interface LoadInput {
  readonly names: readonly string[]
  readonly offset?: number
  readonly version?: number
}

/** The artifacts of one call share `pageSize` characters. */
export function loadTool(pageSize: number): Tool {
  return tool<LoadInput>({
    description: 'Loads artifacts by name. Images and PDFs are shown to you, and long text comes a page at a time.',
    inputSchema: {
      type: 'object',
      properties: {
        names: { type: 'array', items: { type: 'string' }, minItems: 1, maxItems: MOST_AT_ONCE },
        offset: { type: 'integer', minimum: 0, description: 'The character at which text starts. 0 if left out.' },
        version: { type: 'integer', minimum: 1, description: 'The latest if left out.' },
      },
      required: ['names'],
    },
    effect: 'read',
    async execute({ names, offset = 0, version }, { artifacts }) {
      const wanted = [...new Set(names)]
      const files: FileInput[] = []
      const sections: string[] = []
      let room = FILE_BYTES
      let missing = 0

      function show(artifact: Artifact): string {
        const { name, size, data } = artifact
        const mediaType = mediaTypeOf(data, artifact.mediaType, name)
        if (!VIEWABLE.test(mediaType))
          return pageOf(textIn(data, mediaType), offset, Math.ceil(pageSize / wanted.length))
        if (size > room) return `It is not shown, as one call shows at most ${FILE_BYTES} bytes of files.`
        room -= size
        files.push({ name, mediaType, data })
        return 'It is attached.'
      }

      for (const name of wanted) {
        const artifact = await artifacts.load(name, { version })
        if (!artifact) missing++
        const body = artifact
          ? `(version ${artifact.version}, ${artifact.mediaType}, ${artifact.size} bytes)\n${show(artifact)}`
          : `does not exist${version ? ` in version ${version}` : ''}.`
        sections.push(`Artifact ${JSON.stringify(name)} ${body}`)
      }
      const output = sections.join('\n\n')
      if (missing === wanted.length) return toolError(output)
      return files.length > 0 ? withFiles(output, files) : output
    },
  })
}

function pageOf(whole: string | undefined, offset: number, length: number): string {
  if (whole === undefined) return 'It is not text, an image or a PDF, so it cannot be shown.'
  const { text, end } = sliceText(whole, offset, length)
  if (end < whole.length) return `${text}\n[${end} of ${whole.length} characters. Go on with offset ${end}.]`
  return offset === 0 ? text : `${text}\n[The end, at ${end} characters.]`
}
