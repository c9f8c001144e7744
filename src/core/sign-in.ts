import { isRecord } from './json.js'
import type { PendingCall } from './result.js'

/** The `prompt` of a call that waits for its user to sign in. */
export type SignInPrompt = {
  readonly type: 'sign-in'
  readonly server: string
  readonly message: string
  /** The link to show the user. */
  readonly url: string
}

/** The sign-in that a pending call waits for, if it waits for one. Its `url` is an http(s) address. */
export function signInOf({ prompt }: Pick<PendingCall, 'prompt'>): SignInPrompt | undefined {
  const isSignIn = isRecord(prompt) && prompt.type === 'sign-in' && /^https?:\/\/[^/]/.test(`${prompt.url}`)
  return isSignIn ? (prompt as SignInPrompt) : undefined
}
