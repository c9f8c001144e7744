import { ToolyardError } from '../../core/errors.js'
import { connect, versionAt } from '../../stores/connect.js'
import { refuseUnfinishedCopy } from '../../stores/copy/marker.js'
import { parseLocation, redactLocation } from '../../stores/location.js'
import { MIGRATIONS } from '../../stores/sql/migrations.js'
import { catchUpCalls } from '../../stores/sql/totals.js'
import { catchUpUsage } from '../../stores/sql/usage.js'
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
    // An earlier run may have been stopped while it counted.
    if (!check) await upgrade(place)
    terminal.line(`${store} is up to date, at version ${latest}.`)
  } else if (check) {
    terminal.line(`${store} needs migrating from version ${version} to ${latest}.`)
    process.exitCode = 2
  } else {
    await upgrade(place)
    terminal.line(`${store} was migrated from version ${version} to ${latest}.`)
  }
}

/** Also adds the stored calls and usage to the totals, so that the first request for statistics does not wait for that. */
async function upgrade(place: string): Promise<void> {
  const database = await connect(place)
  try {
    await database.read((dialect) => refuseUnfinishedCopy(dialect, place))
    await catchUpCalls(database)
    await catchUpUsage(database)
  } finally {
    await database.close()
  }
}
