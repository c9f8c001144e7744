import { dirname } from 'node:path'
import { ToolyardError } from '../core/errors.js'
import { manifest } from './libraries.cjs'

interface Manifest {
  readonly name: string
  readonly version: string
  readonly description: string
  readonly dependencies: Readonly<Record<string, string>>
}

/** Bundlers rewrite the calls of a `createRequire` that is imported. This one reaches the disk. */
function requireFrom(file: string): NodeJS.Require {
  return process.getBuiltinModule('node:module').createRequire(file)
}

/**
 * Found by the package's own name, which works from the source, from any chunk of the build, and from a bundle that
 * has `node_modules` above it. Any other bundle has no such folder.
 */
export function packageFolder(): string | undefined {
  try {
    // A CommonJS bundle has no `import.meta.url`.
    return dirname(requireFrom(import.meta.url ?? __filename).resolve('toolyard/package.json'))
  } catch {
    return undefined
  }
}

/**
 * A `require` for the packages that cannot be bundled, because they load their own files, such as a native addon or
 * a worker's script.
 */
export function installedPackages(purpose: string): NodeJS.Require {
  const folder = packageFolder()
  if (folder) return requireFrom(`${folder}/package.json`)
  const message = `${purpose} needs files that a bundle cannot hold. In the bundle's folder, run: npm install toolyard`
  throw new ToolyardError('missing-package', message)
}

export function ownManifest(): Manifest {
  return manifest() as Manifest
}
