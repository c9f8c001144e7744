// Reads from a document's security schemes how an operation gets its token.

import type { ToolContext } from '../core/tool.js'
import { type Authorizer, authorizersFor } from '../oauth/authorizer.js'
import type { OAuthOptions } from '../oauth/options.js'
import { listOf } from '../schema/keywords.js'
import { type Document, type Fields, fieldsOf, textOf } from './document.js'
import type { Operation } from './operations.js'

export interface Security {
  authorizerOf(context: ToolContext): Authorizer
  /** Left out where the document lets the operation be called without a token, or does not say. */
  readonly scopes?: readonly string[]
}

/** The operations of one server and scheme share their tokens. */
export class Securities {
  readonly #authorizers = new Map<string, Security['authorizerOf']>()

  constructor(
    private readonly document: Document,
    private readonly name: string,
    private readonly given: OAuthOptions,
  ) {}

  of(operation: Operation): Security {
    const { security } = operation
    const server = new URL(operation.server)
    const usable = Object.entries(this.document.securitySchemes).flatMap(([name, scheme]) => {
      const endpoints = this.#endpointsOf(this.document.resolve(scheme), server)
      return endpoints ? { name, endpoints } : []
    })
    const required = usable.flatMap((scheme) =>
      security.flatMap((way) => (Object.hasOwn(way, scheme.name) ? { ...scheme, scopes: way[scheme.name] } : [])),
    )[0]
    const isOpen = security.some((way) => Object.keys(way).length === 0)
    const found = this.given.issuer || this.given.tokenUrl ? {} : (required ?? usable[0])?.endpoints
    const url = server.origin + server.pathname
    const key = JSON.stringify([url, found])
    const authorizerOf =
      this.#authorizers.get(key) ?? authorizersFor({ name: this.name, url, options: { ...this.given, ...found } })
    this.#authorizers.set(key, authorizerOf)
    return { authorizerOf, scopes: required && !isOpen ? listOf(required.scopes).map(String) : undefined }
  }

  #endpointsOf(scheme: Fields, server: URL): OAuthOptions | undefined {
    const address = (value: unknown): string | undefined => textOf(value) && URL.parse(`${value}`, server.href)?.href
    if (scheme.type === 'openIdConnect')
      return { issuer: address(scheme.openIdConnectUrl)?.replace(/\/\.well-known\/.*/, '') }
    if (scheme.type !== 'oauth2') return undefined
    const [name, inSwagger] =
      this.given.grant === 'client_credentials'
        ? ['clientCredentials', 'application']
        : ['authorizationCode', 'accessCode']
    const flow = scheme.flow === inSwagger ? scheme : fieldsOf(fieldsOf(scheme.flows)[name])
    return flow.tokenUrl
      ? { authorizationUrl: address(flow.authorizationUrl), tokenUrl: address(flow.tokenUrl) }
      : undefined
  }
}
