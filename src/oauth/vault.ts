import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { OAuthRecord, OAuthRecords, OAuthStore } from '../core/store/oauth.js'

const CIPHER = 'aes-256-gcm'
const IV_BYTES = 12
const TAG_BYTES = 16
/** Longer than a request to an authorisation server may take. */
const LOCK_MS = 30_000
const LOCK_POLL_MS = 50

/** Keeps values encrypted in the store. A value opens only under the id that it was saved with. */
export class Vault {
  readonly records: OAuthRecords
  readonly #key: Buffer

  constructor(store: OAuthStore) {
    this.records = store.records
    this.#key = Buffer.from(hkdfSync('sha256', store.encryptionKey(), '', 'toolyard oauth', 32))
  }

  async get<Value>(id: string): Promise<Value | undefined> {
    const record = await this.records.get(id)
    return record && this.open<Value>(record)
  }

  async put(fields: Omit<OAuthRecord, 'sealed' | 'createdAt'>, value: object): Promise<void> {
    const { id, ...record } = { ...fields, sealed: this.#seal(fields.id, value), createdAt: Date.now() }
    if (!(await this.records.add({ id, ...record }))) await this.records.update(id, record)
  }

  /** False if the record has been removed. It is not brought back. */
  async replace(id: string, value: object): Promise<boolean> {
    return (await this.records.update(id, { sealed: this.#seal(id, value) })) !== undefined
  }

  /** What was saved under another key counts as absent, so after a change of key users sign in again. */
  open<Value>({ id, sealed = '' }: OAuthRecord): Value | undefined {
    const bytes = Buffer.from(sealed, 'base64')
    try {
      const decipher = createDecipheriv(CIPHER, this.#key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES })
      decipher.setAAD(Buffer.from(id)).setAuthTag(bytes.subarray(-TAG_BYTES))
      return JSON.parse(`${Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()])}`)
    } catch {
      return undefined
    }
  }

  /**
   * Runs `work` while no other worker, in any process, has the lock of this name. The lock of a worker that died is
   * never removed by those who wait, as two could do so in turn. They go on to the lock with the next number.
   */
  async locked<Value>(name: string, work: () => Promise<Value>): Promise<Value> {
    for (let number = 0; ; ) {
      const id = `lock:${name}:${number}`
      if (await this.records.add({ id, kind: 'lock', createdAt: Date.now() }))
        return work().finally(() => this.records.remove(id))
      const held = await this.records.get(id)
      if (held && held.createdAt + LOCK_MS < Date.now()) number++
      else await sleep(LOCK_POLL_MS)
    }
  }

  #seal(id: string, value: object): string {
    const iv = randomBytes(IV_BYTES)
    const cipher = createCipheriv(CIPHER, this.#key, iv).setAAD(Buffer.from(id))
    const encrypted = [cipher.update(JSON.stringify(value), 'utf8'), cipher.final()]
    return Buffer.concat([iv, ...encrypted, cipher.getAuthTag()]).toString('base64')
  }
}
