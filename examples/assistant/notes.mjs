import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { tool } from 'toolyard'
import { z } from 'zod'

const title = z.string().trim().min(1).max(60)

/**
 * Tools that keep one Markdown file per note.
 * @param {string} folder
 */
export function noteTools(folder) {
  // A title is the model's text, so nothing in it may be read as a path.
  /** @param {string} name */
  const escaped = (name) =>
    name
      .toLowerCase()
      .replace(/[\p{Cc}%./\\:*?"<>|]/gu, (sign) => `%${sign.charCodeAt(0).toString(16).padStart(2, '0')}`)
  /** @param {string} name */
  const unescaped = (name) =>
    name.replace(/%([\da-f]{2})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))
  /** @param {string} name */
  const fileOf = (name) => join(folder, `${escaped(name)}.md`)
  /** @type {(name: string) => (error: NodeJS.ErrnoException) => never} */
  const explainMissing = (name) => (error) => {
    throw error.code === 'ENOENT' ? new Error(`There is no note called "${name}".`) : error
  }

  return {
    save_note: tool({
      description: 'Save or replace a note, as in "save a note shopping: milk and eggs"',
      inputSchema: z.object({ title, text: z.string() }),
      needsApproval: true,
      // Saving twice leaves the same file, so it may be repeated after a crash.
      effect: 'idempotent',
      async execute({ title, text }) {
        const file = fileOf(title)
        await mkdir(folder, { recursive: true })
        await writeFile(`${file}.tmp`, text)
        await rename(`${file}.tmp`, file)
        return `Saved "${title}".`
      },
    }),

    list_notes: tool({
      description: 'List the titles of the notes, as in "list my notes"',
      inputSchema: z.object({}),
      effect: 'read',
      maxRetries: 0,
      async execute() {
        const files = await readdir(folder).catch((error) => (error.code === 'ENOENT' ? [] : Promise.reject(error)))
        return files.filter((file) => file.endsWith('.md')).map((file) => unescaped(file.slice(0, -3)))
      },
    }),

    read_note: tool({
      description: 'Read a note, as in "read the note shopping"',
      inputSchema: z.object({ title }),
      effect: 'read',
      maxRetries: 0,
      execute: ({ title }) => readFile(fileOf(title), 'utf8').catch(explainMissing(title)),
    }),

    delete_note: tool({
      description: 'Delete a note, as in "delete the note shopping"',
      inputSchema: z.object({ title }),
      needsApproval: true,
      async execute({ title }) {
        await rm(fileOf(title)).catch(explainMissing(title))
        return `Deleted "${title}".`
      },
    }),
  }
}
