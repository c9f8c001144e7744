import { openStore } from 'toolyard'

const [task, location] = process.argv.slice(2)
const { journal } = openStore(location).connection.store

function append(seq, text) {
  const events = [{ type: 'model.responded', seq, at: 1, runId: 'run', model: 'm', text, elapsedMs: 1 }]
  return journal.append({ threadId: 't', agent: 'a', status: 'running', events, calls: [], sync: false })
}

const tasks = {
  async contend() {
    for (let written = 0; written < 25; ) {
      const seq = (await journal.thread('t'))?.seq ?? 0
      if ((await append(seq + 1, String(process.pid))) === 'ok') written++
    }
    return process.pid
  },
  async fill() {
    for (let seq = 1; seq < 1000; seq++) {
      const error = await append(seq, 'x'.repeat(20_000)).catch((error) => error)
      if (error !== 'ok') return { written: seq - 1, code: error.code, retryable: error.retryable }
    }
  },
  async idle() {
    await append(1, 'hello')
    await new Promise((resume) => setImmediate(resume))
    return process.getActiveResourcesInfo().filter((resource) => /TCP|Timeout/.test(resource))
  },
}

console.log(JSON.stringify(await tasks[task]()))
