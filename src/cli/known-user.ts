import { ToolyardError } from '../core/errors.js'
import type { Directory, User } from '../core/store/directory.js'
import { userNamed } from '../server/auth/accounts.js'

export async function knownUser(directory: Directory, name: string): Promise<User> {
  const user = await userNamed(directory, name)
  if (!user) throw new ToolyardError('invalid-option', `There is no user "${name}".`)
  return user
}
