import { execFileSync, spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { isAbsolute, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build } from 'rolldown'
import { afterAll, beforeAll, describe, it } from 'vitest'
import type { Toolyard } from '../simulation/node.js'

const COMMIT = 'b57d9d3'
const PROJECT = join(import.meta.dirname, '../..')
const ENTRY = `export { createAgent, openStore } from './index.js'
export { createServer } from './server/index.js'`

/** Its exports, and the URL from which another process can import them. */
export type Release = Toolyard & { readonly url: string }

/** Declares a suite that has 0.1.0, built from git. In a clone without that commit, it says that it skipped. */
export function describeWithFirstRelease(title: string, suite: (release: Release) => void) {
  describe(title, () => {
    if (spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: PROJECT }).status !== 0) {
      return it(`needs the commit ${COMMIT}`, ({ skip }) => {
        console.warn(`Skipped "${title}": the git history lacks ${COMMIT}`)
        skip()
      })
    }
    const release = {} as Release
    let folder: string
    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), 'toolyard-release-'))
      const url = await buildIn(folder)
      Object.assign(release, await import(url), { url, release: '0.1.0' })
    })
    afterAll(() => rmSync(folder, { recursive: true, force: true }))
    suite(release)
  })
}

async function buildIn(folder: string) {
  const archive = join(folder, 'source.tar')
  execFileSync('git', ['archive', '--output', archive, COMMIT, 'src', 'package.json'], { cwd: PROJECT })
  execFileSync('tar', ['-xf', archive], { cwd: folder })
  symlinkSync(join(PROJECT, 'node_modules'), join(folder, 'node_modules'))
  writeFileSync(join(folder, 'src/release.ts'), ENTRY)
  await build({
    input: join(folder, 'src/release.ts'),
    platform: 'node',
    external: (id) => !id.startsWith('.') && !isAbsolute(id),
    transform: { target: 'node20.19' },
    output: { dir: join(folder, 'dist'), entryFileNames: '[name].mjs', chunkFileNames: '[name].mjs' },
  })
  return pathToFileURL(join(folder, 'dist/release.mjs')).href
}
