import type * as OpenTelemetry from '@opentelemetry/api'
import { openTelemetry } from '../support/libraries.cjs'
import { explainMissing } from '../support/optional-package.js'
import { createMetrics, type Metrics } from './metrics.js'

const SCOPE = 'toolyard'

/** Access to the OpenTelemetry SDK, which may be registered after the agent is created. */
export class Reporter {
  readonly api: typeof OpenTelemetry = loadApi()
  readonly #recordContent: boolean
  #bound: { readonly provider: OpenTelemetry.MeterProvider; readonly metrics: Metrics } | undefined

  constructor(recordContent: boolean) {
    this.#recordContent = recordContent
  }

  get tracer(): OpenTelemetry.Tracer {
    return this.api.trace.getTracer(SCOPE)
  }

  measure(record: (metrics: Metrics) => void): void {
    this.safely(() => {
      const provider = this.api.metrics.getMeterProvider()
      if (this.#bound?.provider !== provider) {
        this.#bound = { provider, metrics: createMetrics(provider.getMeter(SCOPE)) }
      }
      record(this.#bound.metrics)
    })
  }

  /** All content passes through here, as JSON. It is not even built unless it will be kept. */
  addContent(span: OpenTelemetry.Span, name: string, content: () => unknown): void {
    if (!this.#recordContent) return
    this.safely(() => {
      const json: string | undefined = span.isRecording() ? JSON.stringify(content()) : undefined
      if (json !== undefined) span.setAttribute(name, json)
    })
  }

  /** An error's text counts as content, since tools and providers quote their input in it. */
  markFailed(span: OpenTelemetry.Span, type: string, text: string | undefined): void {
    span.setAttribute('error.type', type)
    span.setStatus({ code: this.api.SpanStatusCode.ERROR, message: this.#recordContent ? text : undefined })
  }

  /** A fault goes to OpenTelemetry's own diagnostic log, and no further. */
  safely<Value>(report: () => Value): Value | undefined {
    try {
      return report()
    } catch (fault) {
      try {
        this.api.diag.error('Toolyard could not report telemetry.', fault)
      } catch {
        // The log itself is broken, so there is nobody left to tell.
      }
      return undefined
    }
  }
}

/** Required, not imported, so that `createAgent` can throw at once and the first run is traced too. */
function loadApi(): typeof OpenTelemetry {
  const need = { purpose: 'Telemetry', install: '@opentelemetry/api' }
  return openTelemetry((error) => explainMissing(error, need)) as typeof OpenTelemetry
}
