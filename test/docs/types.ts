import { join, relative } from 'node:path'
import ts from 'typescript'
import { blocksIn, type Page, ROOT } from './pages.js'

export const SCRIPT_LANGUAGES = ['ts', 'js']

const isAugmentation = (source: string): boolean => source.includes('declare module')

/**
 * Type-checks the pages' samples and all that tsconfig.json here includes, as one program.
 * A sample is a module beside its page, so `toolyard` resolves through the package's exports to the built types.
 */
export function typeProblems(pages: readonly Page[]): string[] {
  const samples = new Map(pages.flatMap(modulesOf))
  const { config } = ts.readConfigFile(join(import.meta.dirname, 'tsconfig.json'), ts.sys.readFile)
  const { options, fileNames, errors } = ts.parseJsonConfigFileContent(config, ts.sys, import.meta.dirname)
  const host = ts.createCompilerHost(options)
  host.fileExists = (file) => samples.has(file) || ts.sys.fileExists(file)
  host.readFile = (file) => samples.get(file) ?? ts.sys.readFile(file)
  // An augmentation would change the types of every other sample, so it gets a program of its own.
  const apart = [...samples].flatMap(([file, source]) => (isAugmentation(source) ? file : []))
  const together = [...fileNames, ...samples.keys()].filter((file) => !apart.includes(file))
  const programs = [together, ...apart.map((file) => [file])].map((roots) => ts.createProgram(roots, options, host))
  return [...errors, ...programs.flatMap((program) => ts.getPreEmitDiagnostics(program))].map(
    ({ file, start = 0, messageText }) => {
      const message = ts.flattenDiagnosticMessageText(messageText, '\n')
      if (!file) return message
      const path = relative(ROOT, file.fileName).replace(/\.md\.\d+\.\w+$/, '.md')
      return `${path}:${file.getLineAndCharacterOfPosition(start).line + 1}: ${message}`
    },
  )
}

/** Each sample keeps its lines, and sees what the page's earlier samples import or declare. */
function modulesOf(page: Page): [file: string, source: string][] {
  const origins = new Map<string, string>()
  return blocksIn(page, ...SCRIPT_LANGUAGES).map(({ line, text, language }) => {
    const stem = join(ROOT, `${page.path}.${line}`)
    const own = [...new Set(topLevelNames(text))]
    for (const name of own) origins.delete(name)
    const inherited = (isAugmentation(text) ? [] : [...origins]).map(
      ([name, origin]) => `import { _${name} as ${name} } from '${origin}.js'`,
    )
    for (const name of own) origins.set(name, stem)
    const exported = `export { ${own.map((name) => `${name} as _${name}`).join(', ')} }`
    return [`${stem}.${language}`, ['\n'.repeat(line - 1) + text, ...inherited, exported].join('\n')]
  })
}

function topLevelNames(text: string): string[] {
  return ts.createSourceFile('sample.ts', text, ts.ScriptTarget.Latest).statements.flatMap(namesIn)
}

function namesIn(node: ts.Node | undefined): string[] {
  if (!node) return []
  if (ts.isIdentifier(node)) return [node.text]
  if (ts.isVariableStatement(node)) return node.declarationList.declarations.flatMap(namesIn)
  if (ts.isImportDeclaration(node)) return [node.importClause?.name, node.importClause?.namedBindings].flatMap(namesIn)
  if (ts.isNamedImports(node) || ts.isObjectBindingPattern(node) || ts.isArrayBindingPattern(node)) {
    return [...node.elements].flatMap(namesIn)
  }
  return namesIn((node as ts.NamedDeclaration).name)
}
