// Bundles src into dist. With --clean, it empties dist first.
import { chmodSync, cpSync } from 'node:fs'
import { isAbsolute, resolve } from 'node:path'
import { build } from 'rolldown'

/** These must start without the rest of the library. */
const LIGHT_ENTRIES = ['client/index', 'cli/main', 'tools/threads/worker', 'code/worker']
const ENTRIES = [
  'index',
  'code/index',
  'mcp/index',
  'openapi/index',
  'server/index',
  'testing/index',
  'ui/index',
  ...LIGHT_ENTRIES,
]

const loaded = new Map()

/** The modules that load with an entry, before anything is imported on use. */
function loadedBy(entry, graph) {
  if (!loaded.has(entry)) {
    const ids = new Set([resolve(`src/${entry}.ts`)])
    for (const id of ids) for (const imported of graph.getModuleInfo(id)?.importedIds ?? []) ids.add(imported)
    loaded.set(entry, ids)
  }
  return loaded.get(entry)
}

/** What `import 'toolyard'` loads is one chunk, apart from the modules that it shares with a light entry. */
function chunkOf(id, graph) {
  if (!loadedBy('index', graph).has(id)) return null
  const sharers = LIGHT_ENTRIES.filter((entry) => loadedBy(entry, graph).has(id))
  return ['library', ...sharers.map((entry) => entry.split('/')[0])].join('-')
}

// Node loads a few large modules much faster than many small ones. What the source imports on use stays a chunk apart.
await build({
  input: Object.fromEntries(ENTRIES.map((name) => [name, `src/${name}.ts`])),
  preserveEntrySignatures: 'allow-extension',
  platform: 'node',
  external: (id, importer) => id.endsWith('.cjs') || (importer !== undefined && !id.startsWith('.') && !isAbsolute(id)),
  transform: { target: 'node20.19' },
  output: {
    dir: 'dist',
    chunkFileNames: 'chunks/[name].js',
    cleanDir: process.argv.includes('--clean'),
    codeSplitting: { groups: [{ name: chunkOf, debugName: 'library' }], includeDependenciesRecursively: false },
  },
})

cpSync('src/support/libraries.cjs', 'dist/support/libraries.cjs')

// A project that links this folder runs the file in place, and npm sets its mode only when it makes the link.
chmodSync('dist/cli/main.js', 0o755)
