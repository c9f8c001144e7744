import { ToolyardError } from '../../core/errors.js'
import { connect, versionAt } from '../../stores/connect.js'
import { parseLocation, redactLocation } from '../../stores/location.js'
import { MIGRATIONS } from '../../stores/sql/migrations.js'
import type { ConfigFlags } from '../config.js'
import { terminal } from '../terminal.js'
import { storeOf } from '../with-store.js'

interface MigrateFlags extends ConfigFlags {
  readonly check?: boolean
}

export async function migrate({ check, ...flags }: MigrateFlags): Promise<void> {
  const given = await storeOf(flags)
  if (typeof given !== 'string') {
    throw new ToolyardError('invalid-option', "The config's store is not a path or a URL. Name it with --store.")
  }
  const place = parseLocation(given)
  if (!place) throw new ToolyardError('invalid-option', 'This store is in memory. Name another with --store.')
  const [version, latest] = [await versionAt(place), MIGRATIONS.length]
  const store = `The store at ${redactLocation(place)}`
  if (version === latest) {
    terminal.line(`${store} is up to date, at version ${latest}.`)
  } else if (check) {
    terminal.line(`${store} needs migrating from version ${version} to ${latest}.`)
    process.exitCode = 2
  } else {
    await (await connect(place)).close()
    terminal.line(`${store} was migrated from version ${version} to ${latest}.`)
  }
}
