// The server of scale-content.sample.mjs. Its model never answers the message "hang", so that later ones queue.
import { once } from 'node:events'
import config from './server.config.mjs'

async function respond({ messages }, { abortSignal }) {
  if (messages.at(-1).content === 'hang') await once(abortSignal, 'abort')
  return { text: 'done', calls: [] }
}

export default { ...config, model: { id: 'bench:local', respond } }
