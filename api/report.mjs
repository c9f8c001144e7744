// Writes the public types of each entry point to api/*.api.md. With --check it writes nothing, and fails on a difference.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, posix } from 'node:path'
import { fileURLToPath } from 'node:url'
import { CompilerState, Extractor, ExtractorConfig } from '@microsoft/api-extractor'
import { createPatch } from 'diff'

const root = fileURLToPath(new URL('..', import.meta.url))
const manifest = join(root, 'package.json')
const { name, exports } = JSON.parse(readFileSync(manifest, 'utf8'))
const entries = Object.entries(exports)
  .filter(([, target]) => target.types)
  .map(([subpath, { types }]) => ({ title: posix.join(name, subpath), types: join(root, types) }))
const scratch = mkdtempSync(join(tmpdir(), 'api-report-'))

function configOf({ types }) {
  const compilerOptions = { target: 'es2023', lib: ['es2023'], module: 'nodenext', types: ['node'], strict: true }
  return ExtractorConfig.prepare({
    packageJsonFullPath: manifest,
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: types,
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { compilerOptions, files: [types] } },
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: 'entry',
        reportFolder: scratch,
        reportTempFolder: scratch,
      },
      messages: {
        compilerMessageReporting: { default: { logLevel: 'error' } },
        extractorMessageReporting: { default: { logLevel: 'none' } },
        tsdocMessageReporting: { default: { logLevel: 'none' } },
      },
    },
  })
}

/** Whether a member has a comment is no part of the API, so the marks that say so are left out. */
function reportOf(entry, compilerState) {
  const messageCallback = (message) => {
    message.handled = message.logLevel !== 'error'
  }
  const { errorCount } = Extractor.invoke(configOf(entry), { compilerState, localBuild: true, messageCallback })
  if (errorCount > 0) throw new Error(`The types of ${entry.title} have errors.`)
  const text = readFileSync(join(scratch, 'entry.api.md'), 'utf8')
  const types = text.slice(text.indexOf('```ts')).replace(/^ *\/\/ (@public|\(undocumented\)|\(No @package).*\n/gm, '')
  return `# \`${entry.title}\`\n\nWritten by \`npm run api\`. A type without \`export\` is reachable, but not by name.\n\n${types}`
}

try {
  const additionalEntryPoints = entries.map(({ types }) => types)
  const compilerState = CompilerState.create(configOf(entries[0]), { additionalEntryPoints })
  for (const entry of entries) {
    const path = `api/${posix.basename(entry.title)}.api.md`
    const report = reportOf(entry, compilerState)
    if (!process.argv.includes('--check')) {
      writeFileSync(join(root, path), report)
      continue
    }
    const committed = readFileSync(join(root, path), 'utf8')
    if (committed === report) continue
    console.error(createPatch(path, committed, report))
    console.error(`The types of ${entry.title} have changed. If that is meant, run "npm run api" and commit ${path}.`)
    process.exitCode = 1
  }
} finally {
  rmSync(scratch, { recursive: true })
}
