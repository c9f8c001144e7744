// Bundles src into dist. With --clean, it empties dist first.
import { chmodSync, cpSync } from 'node:fs'
import { isAbsolute } from 'node:path'
import { build } from 'rolldown'

const ENTRIES = [
  'index',
  'client/index',
  'mcp/index',
  'server/index',
  'testing/index',
  'cli/main',
  'tools/threads/worker',
]

// Node loads a few large modules much faster than many small ones. What the source imports on use stays a chunk apart.
await build({
  input: Object.fromEntries(ENTRIES.map((name) => [name, `src/${name}.ts`])),
  platform: 'node',
  external: (id, importer) => id.endsWith('.cjs') || (importer !== undefined && !id.startsWith('.') && !isAbsolute(id)),
  transform: { target: 'node20.19' },
  output: { dir: 'dist', chunkFileNames: 'chunks/[name].js', cleanDir: process.argv.includes('--clean') },
})

cpSync('src/support/libraries.cjs', 'dist/support/libraries.cjs')

// A project that links this folder runs the file in place, and npm sets its mode only when it makes the link.
chmodSync('dist/cli/main.js', 0o755)
