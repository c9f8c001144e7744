#!/usr/bin/env bash
# The black-box checks. Run from the project root, after `npm run build`.
set -eu
source .ci/services.sh
source .ci/steps.sh

for check in wire recordings schemas handoff crash execution builder text-protocol mcp tool-search jobs programs http install \
  history embed effects openapi; do
  step node "../shared/checks/$check.mjs"
done
for folder in models core mcp ui; do step node ../shared/checks/cases.mjs "$folder"; done
# On Node 20, npm would pick older neighbours.
step on_node 24 node ../shared/checks/neighbours.mjs

# Creates a database on the server at this URL, and prints its own. It goes with the throw-away server.
fresh_database() {
  node --input-type=module - "$1" <<'JS'
import mysql from 'mysql2/promise'
import pg from 'pg'

const url = new URL(process.argv[2])
const name = `toolyard_check_${crypto.randomUUID().slice(0, 8)}`
const server = url.protocol === 'mysql:' ? mysql.createPool(url.href) : new pg.Pool({ connectionString: url.href })
await server.query(`CREATE DATABASE ${name}`)
await server.end()
url.pathname = `/${name}`
console.log(url.href)
JS
}

# On SQLite, the checks above have tried more moments to kill at.
export KILLS=4
for server in "${TOOLYARD_TEST_POSTGRES:?see .ci/services.sh}" "${TOOLYARD_TEST_MYSQL:?see .ci/services.sh}"; do
  for check in handoff crash http history effects; do
    store=$(fresh_database "$server")
    step node "../shared/checks/$check.mjs" "$store"
  done
done
