import { isIP } from 'node:net'
import { forbidden } from '../../../http/problem.js'
import type { Services } from '../../services.js'

/** Guards against DNS rebinding, in which a stranger's page reaches the server under a name that the stranger owns. */
export function checkHostAndOrigin({ settings, publicUrl }: Services, { url, headers }: Request): void {
  const published = publicUrl === undefined ? undefined : new URL(publicUrl)
  const host = URL.parse(`http://${headers.get('host') ?? new URL(url).host}`)
  const name = host?.hostname.replace(/^\[|\]$/g, '') ?? ''
  if (name !== 'localhost' && !isIP(name) && name !== published?.hostname)
    throw forbidden('MCP is not served under this host name. Set publicUrl to the address that clients use.')
  const origin = headers.get('origin')
  if (origin !== null && ![host?.origin, published?.origin, ...(settings.cors ?? [])].includes(origin))
    throw forbidden('Pages of this origin may not use MCP. Add it to cors.')
}
