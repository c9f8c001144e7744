import type { Counter, Histogram, Meter } from '@opentelemetry/api'

export interface Metrics {
  readonly tokens: Histogram
  readonly duration: Histogram
  readonly calls: Counter
  readonly cost: Counter
  readonly waits: Histogram
}

// The first two are the buckets that the GenAI conventions advise.
const TOKEN_BUCKETS = Array.from({ length: 14 }, (_, power) => 4 ** power)
const DURATION_BUCKETS = Array.from({ length: 14 }, (_, power) => 0.01 * 2 ** power)
const WAIT_BUCKETS = [0.1, 1, 5, 15, 60, 300, 900, 3600, 14_400, 86_400, 604_800]

export function createMetrics(meter: Meter): Metrics {
  const histogram = (name: string, unit: string, description: string, buckets: number[]): Histogram =>
    meter.createHistogram(name, { unit, description, advice: { explicitBucketBoundaries: buckets } })
  return {
    tokens: histogram('gen_ai.client.token.usage', '{token}', 'Tokens of a model request.', TOKEN_BUCKETS),
    duration: histogram('gen_ai.client.operation.duration', 's', 'How long an operation took.', DURATION_BUCKETS),
    waits: histogram('toolyard.wait.duration', 's', 'How long a call waited for someone.', WAIT_BUCKETS),
    cost: meter.createCounter('toolyard.model.cost', {
      unit: 'USD',
      description: 'Cost of the requests with a known price.',
    }),
    calls: meter.createCounter('toolyard.tool.calls', { unit: '{call}', description: 'Calls that were settled.' }),
  }
}
