import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { manifest } from './libraries.cjs'

interface Manifest {
  readonly name: string
  readonly version: string
  readonly description: string
  readonly dependencies: Readonly<Record<string, string>>
}

/** Found by the package's own name, which works from the source and from any chunk of the build. */
export function packageFolder(): string {
  return dirname(createRequire(import.meta.url).resolve('toolyard/package.json'))
}

export function ownManifest(): Manifest {
  return manifest() as Manifest
}
