// How long does a 4 MB OpenAPI document take to load, as JSON and as YAML? Each sample is a fresh process.
import { statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { dump } from 'js-yaml'
import { inFreshProcess, medians, scratchFolder, setting } from './support.mjs'

const SAMPLES = setting('SAMPLES', 5)
const BYTES = 4e6
const FORMATS = { json: JSON.stringify, yaml: (document) => dump(document, { noRefs: true }) }

/** Each resource has four operations, and a schema that refers to two others. */
function documentOf(resources) {
  const [paths, schemas] = [{}, {}]
  for (let at = 0; at < resources; at++) {
    const ref = (index) => ({ $ref: `#/components/schemas/R${index}` })
    const field = (_, index) => [`field${index}`, { type: 'string', description: `Field ${index} of resource ${at}.` }]
    const links = { parent: ref(at >> 1), owner: ref(at % 7) }
    schemas[`R${at}`] = {
      type: 'object',
      properties: { ...Object.fromEntries(Array.from({ length: 12 }, field)), ...links },
    }
    const content = { 'application/json': { schema: ref(at) } }
    const operation = (method) => ({
      operationId: `${method}Resource${at}`,
      summary: `Does a ${method} of resource ${at}.`,
      parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }],
      ...(method.startsWith('p') && { requestBody: { content } }),
      responses: { 200: { description: 'The resource.', content } },
    })
    paths[`/r${at}/{id}`] = Object.fromEntries(['get', 'put', 'patch', 'delete'].map((one) => [one, operation(one)]))
  }
  return { openapi: '3.1.0', info: { title: 'Large', version: '1' }, paths, components: { schemas } }
}

const folder = scratchFolder()
const rows = {}
for (const [format, write] of Object.entries(FORMATS)) {
  const file = join(folder, `api.${format}`)
  writeFileSync(file, write(documentOf(Math.ceil((BYTES / write(documentOf(100)).length) * 100))))
  const samples = []
  while (samples.length < SAMPLES)
    samples.push(await inFreshProcess(new URL('openapi.sample.mjs', import.meta.url), { file }))
  rows[format] = { MB: Number((statSync(file).size / 1e6).toFixed(1)), ...medians(samples) }
}
console.table(rows)
