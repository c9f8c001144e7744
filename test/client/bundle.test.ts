import { fileURLToPath } from 'node:url'
import { gzipSync } from 'node:zlib'
import { build, type Rollup } from 'vite'
import { expect, it } from 'vitest'

it('bundles for a browser, with nothing of Node, in under 10 KB', async () => {
  const entry = fileURLToPath(new URL('../../src/client/index.ts', import.meta.url))
  const [built] = (await build({
    configFile: false,
    logLevel: 'silent',
    build: { write: false, lib: { entry, formats: ['iife'], name: 'toolyard' } },
  })) as Rollup.RollupOutput[]
  const [{ code, moduleIds }] = built!.output
  const allowed = /src\/(client|core)\/|src\/support\/(abort|bodies|to-json)|eventsource-parser/
  expect(moduleIds.filter((id) => !allowed.test(id))).toEqual([])
  expect(code).toContain('createClient')
  expect(code).not.toMatch(/\b(process|Buffer|require)\b[.(]/)
  expect(gzipSync(code).length).toBeLessThan(10_000)
})
