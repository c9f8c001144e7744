import type { Saved, Setup } from '../../core/history/sent.js'
import type { ToolSpec } from '../../core/model.js'
import { hashOf } from '../../support/content.js'
import { withoutCredentials } from '../../support/secrets.js'

/** A shorter text takes less room in an event than a hash and the rows that it needs. */
const SHORTEST_STORED = 400
const REMEMBERED = 100

export interface SavedText {
  readonly saved: Saved
  readonly text: string
}

const NOTHING: SavedText = { saved: '', text: '' }

export function savedText(value: unknown): SavedText {
  const text = JSON.stringify(value)
  return { saved: text.length < SHORTEST_STORED ? text : hashOf(text), text }
}

/** Remembers the latest instructions and lists of tools, so that a step neither serialises nor hashes them again. */
export class SavedTexts {
  readonly #known = new Map<unknown, SavedText>()

  of(field: keyof Setup, value: unknown): SavedText {
    if (value === undefined || value === null || (Array.isArray(value) && value.length === 0)) return NOTHING
    let text = this.#known.get(value)
    if (!text) {
      text = savedText(field === 'tools' ? (value as readonly ToolSpec[]).map(storable) : value)
      if (this.#known.size >= REMEMBERED) this.#known.clear()
      this.#known.set(value, text)
    }
    return text
  }
}

/** A tool that the provider runs may be given a key, such as that of an MCP server. */
function storable(tool: ToolSpec): ToolSpec {
  const { native, providerOptions } = tool
  return { ...tool, ...withoutCredentials({ native, providerOptions }) }
}
