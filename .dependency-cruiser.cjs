const BASE = ['core', 'schema', 'support']
const PARTS = [
  'runtime',
  'models',
  'tools',
  'placement',
  'strategies',
  'catalogue',
  'memory',
  'stores',
  'schedulers',
  'mcp',
  'openapi',
]

/** The other folders of src/ that each may import. */
const MAY_IMPORT = {
  core: [],
  schema: ['core'],
  support: ['core'],
  ...Object.fromEntries(PARTS.map((part) => [part, BASE])),
  code: [...BASE, 'tools'],
  oauth: BASE,
  mcp: [...BASE, 'oauth'],
  openapi: [...BASE, 'oauth'],
  client: BASE,
  testing: BASE,
  telemetry: ['core', 'support'],
  agent: [...BASE, ...PARTS, 'oauth', 'telemetry'],
  http: BASE,
  ui: [...BASE, 'runtime', 'agent', 'http'],
  server: [...BASE, ...PARTS, 'agent', 'http', 'ui'],
  cli: [...BASE, ...PARTS, 'agent', 'http', 'server'],
}

const inside = (folders) => `^src/(${folders.join('|')})/`
const forbid = (name, from, to) => ({ name, severity: 'error', from, to })

module.exports = {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([folder, others]) =>
      forbid(
        `direction-of-${folder}`,
        { path: inside([folder]) },
        { path: '^src/', pathNot: [inside([folder, ...others]), ...(folder === 'cli' ? ['^src/index\\.ts$'] : [])] },
      ),
    ),
    forbid('core-imports-nothing', { path: inside(['core']) }, { pathNot: '^src/' }),
    forbid('folder-without-a-rule', {}, { path: '^src/[^/]+/', pathNot: inside(Object.keys(MAY_IMPORT)) }),
    forbid(
      'entry-loads-no-server',
      { path: '^src/index\\.ts$' },
      { path: inside(['server', 'ui', 'http', 'cli', 'testing']) },
    ),
    // The console must read typed numbers exactly as the server does, and that reader is not public.
    forbid(
      'console-uses-the-client',
      { path: '^console/' },
      { path: '^src/', pathNot: [inside(['client']), '^src/core/exact-json\\.ts$'] },
    ),
    forbid('source-stands-alone', { path: '^src/' }, { path: '^(test|bench|examples|console)/' }),
    forbid('no-cycle', {}, { circular: true }),
    forbid('no-unresolved-import', {}, { couldNotResolve: true, pathNot: '^node:' }),
    forbid(
      'drivers-load-on-use',
      // Each `require` in that file is inside a function.
      { path: '^src/', pathNot: '^src/support/libraries[.]cjs$' },
      {
        path: 'node_modules/(pg|mysql2|bullmq|ioredis|@ai-sdk/[^/]+|@opentelemetry/api|@photostructure/sqlite)/',
        dependencyTypesNot: ['type-only', 'type-import', 'dynamic-import'],
      },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    // Type-only imports count too.
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default', 'types'] },
  },
}
