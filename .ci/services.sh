# A throw-away PostgreSQL, PgBouncer, MySQL, Redis and llama.cpp for the tests, on free loopback ports. In bash:
#
#   source .ci/services.sh
#   start_services    # exports TOOLYARD_TEST_POSTGRES, _PGBOUNCER, _MYSQL, _REDIS and _LLAMA; all stop when the shell exits
#   npm test
#
# To start only some of them, name those, as in `start_services llama`.
#
# Programs are looked for where .ci/run installs them, and then on PATH.

TOOLYARD_CI_TOOLS=${TOOLYARD_CI_TOOLS:-/opt/toolyard}

free_port() {
  node -e "const s = net.createServer().listen(0, '127.0.0.1', () => { console.log('%s', String(s.address().port)); s.close() })"
}

find_initdb() {
  compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1 | grep . || command -v initdb
}

find_mysqld() {
  command -v "$TOOLYARD_CI_TOOLS/mysql/bin/mysqld" || command -v mysqld
}

find_llama() {
  command -v "$TOOLYARD_CI_TOOLS/llama/bin/llama-server" || command -v llama-server
}

# Takes a server's process id, its log, and the line that it writes there when it is ready.
wait_for_line() {
  local deadline=$((SECONDS + 120))
  until grep -qs "$3" "$2"; do
    if ((SECONDS > deadline)) || ! kill -0 "$1" 2>/dev/null; then
      cat "$2" >&2
      return 1
    fi
    sleep 0.1
  done
}

# PostgreSQL refuses to run as root.
as_postgres() {
  if ((EUID == 0)); then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

start_postgres() {
  local dir=$services_dir/postgres initdb port
  initdb=$(find_initdb) || { echo 'PostgreSQL is not installed' >&2; return 1; }
  pg_ctl=$(dirname "$initdb")/pg_ctl
  port=$(free_port)
  mkdir "$dir"
  if ((EUID == 0)); then chown postgres "$dir"; fi
  as_postgres "$initdb" -D "$dir/data" -U postgres -A trust -E UTF8 --locale=C --no-sync >/dev/null || return
  as_postgres "$pg_ctl" start --silent --wait -D "$dir/data" -l "$dir/server.log" \
    -o "-p $port -k $dir -c listen_addresses=127.0.0.1 -c max_connections=300 -c fsync=off -c full_page_writes=off" || { cat "$dir/server.log" >&2; return 1; }
  export TOOLYARD_TEST_POSTGRES=postgres://postgres@127.0.0.1:$port/postgres
}

# In session mode, in front of the PostgreSQL that was started before it.
start_pgbouncer() {
  local dir=$services_dir/pgbouncer port upstream=${TOOLYARD_TEST_POSTGRES:?start postgres first} options=()
  command -v pgbouncer >/dev/null || { echo 'PgBouncer is not installed' >&2; return 1; }
  port=$(free_port)
  upstream=${upstream##*:}
  mkdir "$dir"
  echo '"postgres" ""' >"$dir/users"
  cat >"$dir/pgbouncer.ini" <<INI
[databases]
* = host=127.0.0.1 port=${upstream%%/*}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir =
auth_type = trust
auth_file = $dir/users
pool_mode = session
default_pool_size = 100
INI
  # It refuses to run as root.
  if ((EUID == 0)); then options=(--user postgres); fi
  pgbouncer ${options[@]+"${options[@]}"} "$dir/pgbouncer.ini" &>"$dir/server.log" &
  service_pids+=($!)
  wait_for_line $! "$dir/server.log" 'process up' || return
  export TOOLYARD_TEST_PGBOUNCER=postgres://postgres@127.0.0.1:$port/postgres
}

start_mysql() {
  local dir=$services_dir/mysql mysqld port
  mysqld=$(find_mysqld) || { echo 'MySQL is not installed' >&2; return 1; }
  port=$(free_port)
  mkdir "$dir"
  # Each test creates every table anew, and nothing here must outlast a power cut.
  local options=(--no-defaults --user="$(id -un)" --datadir="$dir/data" --log-error="$dir/server.log"
    --innodb-file-per-table=OFF --innodb-stats-persistent=OFF --innodb-doublewrite=OFF --innodb-flush-method=nosync
    --innodb-flush-log-at-trx-commit=0 --innodb-log-writer-threads=OFF)
  "$mysqld" "${options[@]}" --initialize-insecure || { cat "$dir/server.log" >&2; return 1; }
  "$mysqld" "${options[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$dir/socket" --mysqlx=OFF \
    --skip-log-bin --performance-schema=OFF --max-connections=300 &
  service_pids+=($!)
  wait_for_line $! "$dir/server.log" "ready for connections.*port: $port" || return
  export TOOLYARD_TEST_MYSQL=mysql://root@127.0.0.1:$port/mysql
}

start_redis() {
  local log=$services_dir/redis.log port
  command -v redis-server >/dev/null || { echo 'Redis is not installed' >&2; return 1; }
  port=$(free_port)
  redis-server --bind 127.0.0.1 --port "$port" --dir "$services_dir" --save '' --logfile "$log" &
  service_pids+=($!)
  wait_for_line $! "$log" 'Ready to accept connections' || return
  export TOOLYARD_TEST_REDIS=redis://127.0.0.1:$port
}

# One address serves all the tiny models of test/llama. Each is loaded at its first request.
start_llama() {
  local dir=$services_dir/llama server port
  server=$(find_llama) || { echo 'llama.cpp is not installed' >&2; return 1; }
  port=$(free_port)
  node "$(dirname "${BASH_SOURCE[0]}")/../test/llama/write-models.mjs" "$dir/models" || return
  LLAMA_CACHE=$dir/cache "$server" --models-dir "$dir/models" --host 127.0.0.1 --port "$port" --offline \
    --threads 1 --parallel 1 --cache-ram 0 &>"$dir/server.log" &
  service_pids+=($!)
  wait_for_line $! "$dir/server.log" 'server is listening' || return
  export TOOLYARD_TEST_LLAMA=http://127.0.0.1:$port/v1
}

start_services() {
  stop_services
  services_dir=$(mktemp -d -t toolyard-services.XXXXXX) || return
  chmod 755 "$services_dir"
  trap stop_services EXIT
  (($#)) || set -- postgres pgbouncer mysql redis llama
  local name
  for name; do "start_$name" || return; done
}

stop_services() {
  [[ -n ${services_dir:-} ]] || return 0
  if [[ -f $services_dir/postgres/data/postmaster.pid ]]; then
    as_postgres "$pg_ctl" stop --silent -D "$services_dir/postgres/data" -m immediate || true
  fi
  local pid
  for pid in ${service_pids[@]+"${service_pids[@]}"}; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  done
  rm -rf "$services_dir"
  unset services_dir service_pids pg_ctl TOOLYARD_TEST_{POSTGRES,PGBOUNCER,MYSQL,REDIS,LLAMA}
}
