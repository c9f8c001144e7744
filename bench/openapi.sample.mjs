import { openapiToolset } from 'toolyard/openapi'
import { report, sampleInput } from './support.mjs'

const [began, cpu] = [performance.now(), process.cpuUsage()]
const tools = await openapiToolset(sampleInput().file, { baseURL: 'http://127.0.0.1:1' }).tools({ warn: console.error })
const { user, system } = process.cpuUsage(cpu)
report({
  operations: Object.keys(tools).length,
  'load, ms': performance.now() - began,
  'CPU, ms': (user + system) / 1000,
})
