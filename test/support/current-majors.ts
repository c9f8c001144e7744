import { describe } from 'vitest'

/** The current majors of the AI SDK's packages need Node 22. They are installed under aliases, such as `ai-7`. */
export const RUNS_CURRENT_MAJORS = Number.parseInt(process.versions.node, 10) >= 22

/** Runs other test files again. The caller mocks the plain package names with their aliases. */
export function againWithCurrentMajors(files: Record<string, () => Promise<unknown>>): void {
  for (const [name, load] of Object.entries(files)) {
    describe(`${name}, with the current majors`, async (test) => {
      if (RUNS_CURRENT_MAJORS) await load()
      else test.skip('is skipped, because they need Node 22', () => {})
    })
  }
}
