// Writes this version's store, with work waiting in it, and the notes that go with it. Run `npm run release:store`.
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { ownManifest } from '../../src/support/package.js'
import { ANN, asking, type Notes, openShop, RECEIPT } from './shop.js'

const scratch = mkdtempSync(join(tmpdir(), 'toolyard-release-'))
const store = join(scratch, 'store.db')
const shop = openShop(store)
await shop.server.ready()

const link = (await shop.server.firstAdminLink('http://localhost'))!
const admin = await shop.loggedIn('link', { token: /[\w-]+$/.exec(link)![0] })
const { id: userId } = await admin.json('POST', '/users', { ...ANN, permissions: ['orders'] })
const keys = {
  admin: (await admin.json('POST', '/keys', {})).key,
  ann: (await admin.json('POST', '/keys', { userId, label: 'laptop' })).key,
}
const ann = shop.withKey(keys.ann)

await admin.send('PATCH', '/tools/quote', { description: 'Price an order in pounds', config: { currency: 'GBP' } })
await admin.send('PUT', '/prompts/slogan', { text: 'Sing of {{topic}}.' })
await ann.send('PUT', '/artifacts/receipt.bin', new Uint8Array([1]))
await ann.send('PUT', '/artifacts/receipt.bin', RECEIPT)
await ann.send('POST', '/memory', { text: 'Is allergic to peanuts, 对花生过敏', metadata: { source: 'signup' } })
const { id: roleId } = await ann.json('POST', '/roles', { name: 'Clerk', systemPrompt: 'Mind the shop.' })

async function session(message: object, query = '?wait=true') {
  const path = `/sessions/${(await ann.json('POST', '/sessions', { roleId })).sessionCode}`
  await ann.send('POST', `${path}/messages${query}`, message)
  return path
}

const sessions = {
  finished: await session(asking('quote', { id: '茶 😀' })),
  approval: await session(asking('pay', { id: '42' })),
  client: await session(asking('locate', {})),
  child: await session(asking('hotels', { task: asking('book', { id: 'room 9' }).content })),
  job: await session(asking('cover', { topic: 'tea' }), ''),
}
while ((await ann.json('GET', '/tasks')).items[0]?.progress !== 40) await sleep(20)

async function answersTo(caller: typeof ann, paths: string[]) {
  return Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await caller.json('GET', path)])))
}

const ofSessions = Object.values(sessions).flatMap((path) => [`${path}/messages`, `${path}/journal`])
const answers = {
  admin: await answersTo(admin, ['/users', '/tools/quote/history', '/prompts/slogan/history']),
  ann: await answersTo(ann, ['/me', '/keys', '/roles', '/sessions', '/calls', '/tasks', '/artifacts', ...ofSessions]),
}
await shop.close()

const notes: Notes = { writtenAt: Date.now(), keys, sessions, answers }
const { version } = ownManifest()
copyFileSync(store, new URL(`${version}.db`, import.meta.url))
writeFileSync(new URL(`${version}.json`, import.meta.url), JSON.stringify(notes))
rmSync(scratch, { recursive: true })
