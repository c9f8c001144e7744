import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { onTestFinished } from 'vitest'

/** Stands between the store and the test's database, to break their connections. */
export async function relayTo(location: string) {
  const target = new URL(location)
  const sockets = new Set<Socket>()
  const relay = {
    url: '',
    down: false,
    refused: 0,
    /** It drops all that the store sends, and keeps the connections open. */
    silent: false,
    /** How many of the next commits reach the database, and are never acknowledged. */
    commitsToLose: 0,
    /** All that the store has sent. */
    heard: '',
    /** How many times the store has sent something and the database has answered. */
    trips: 0,
    cut,
  }
  function cut() {
    for (const socket of sockets) socket.destroy()
  }
  const server = createServer((near) => {
    if (relay.down) {
      relay.refused++
      return void near.destroy()
    }
    const far = connect(Number(target.port), target.hostname)
    for (const socket of [near, far]) sockets.add(socket.setNoDelay().on('error', () => {}))
    let asked = false
    far.on('data', () => {
      if (asked) relay.trips++
      asked = false
    })
    far.pipe(near)
    near.on('close', () => far.destroy())
    near.on('data', (data) => {
      if (relay.silent) return
      asked = true
      relay.heard += data
      far.write(data)
      if (relay.commitsToLose === 0 || !/COMMIT\b|WITH head AS/.test(String(data))) return
      relay.commitsToLose--
      far.unpipe(near).once('data', cut).resume()
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    cut()
    server.close()
  })
  const url = new URL(location)
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`
  return Object.assign(relay, { url: url.href })
}
