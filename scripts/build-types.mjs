// Writes the declarations that the package's entry points reach, and no others.
import { readFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import ts from 'typescript'

function fail(diagnostics) {
  const host = { getCanonicalFileName: (name) => name, getCurrentDirectory: process.cwd, getNewLine: () => '\n' }
  console.error(ts.formatDiagnostics(diagnostics, host))
  process.exit(1)
}

const { options, fileNames } = ts.getParsedCommandLineOfConfigFile('tsconfig.build.json', undefined, {
  ...ts.sys,
  onUnRecoverableConfigFileDiagnostic: (diagnostic) => fail([diagnostic]),
})
const program = ts.createProgram(fileNames, options)

const entries = Object.values(JSON.parse(readFileSync('package.json', 'utf8')).exports).flatMap((to) => to.types ?? [])
const reached = new Set(entries.map((path) => resolve(path.replace('./dist/', 'src/').replace(/\.d\.ts$/, '.ts'))))

for (const source of reached) {
  const file = program.getSourceFile(source)
  if (!file) throw new Error(`The public types need ${source}, which tsconfig.build.json does not include.`)
  const { diagnostics } = program.emit(file, (path, text) => {
    ts.sys.writeFile(path, text)
    for (const { fileName } of ts.preProcessFile(text).importedFiles) {
      if (fileName.startsWith('.')) reached.add(resolve(dirname(source), fileName.replace(/\.js$/, '.ts')))
    }
  })
  if (diagnostics.length > 0) fail(diagnostics)
}
