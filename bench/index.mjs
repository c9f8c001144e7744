// `npm run bench` runs the usual benchmarks on the built package; `npm run bench -- threads` runs those named.
import { spawnSync } from 'node:child_process'
import { availableParallelism, cpus, loadavg } from 'node:os'
import { fileURLToPath } from 'node:url'

const USUAL = [
  'concurrency',
  'threads',
  'early-start',
  'memory-search',
  'server',
  'scale',
  'replay',
  'paths',
  'composite',
  'openapi',
  'code',
]
// The soak takes ten minutes, and the peers have to be installed first.
const BENCHMARKS = [...USUAL, 'soak', 'peers']

const names = process.argv.length > 2 ? process.argv.slice(2) : USUAL
const unknown = names.find((name) => !BENCHMARKS.includes(name))
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${BENCHMARKS.join(', ')}.`)
  process.exit(2)
}

console.log(`Node ${process.version}, ${availableParallelism()} × ${cpus()[0]?.model}, load ${loadavg()[0].toFixed(1)}`)
for (const name of names) {
  console.log(`\n${name}`)
  // A process each, so that none inherits another's heap or threads.
  const { status } = spawnSync(process.execPath, [fileURLToPath(new URL(`${name}.mjs`, import.meta.url))], {
    stdio: 'inherit',
  })
  if (status !== 0) process.exitCode = 1
}
