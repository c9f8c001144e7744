# How .ci/run and .ci/checks.sh run their steps. Source .ci/services.sh too, which says where programs are installed.

# Runs a command, and prints its name before it and its seconds after it.
step() {
  local began=$SECONDS
  printf '\n== %s\n' "$*"
  "$@"
  printf '== %d s: %s\n' $((SECONDS - began)) "$*"
}

# Takes a version that .ci/run installs, and a command to run with that Node and its npm.
on_node() {
  PATH=$TOOLYARD_CI_TOOLS/node$1/bin:$PATH "${@:2}"
}

# Runs two functions at the same time, and fails if either fails. The second has a low priority, so that the first
# keeps its deadlines, and its output is printed at the end.
side_by_side() {
  local log first second status=0
  log=$(mktemp)
  "$1" &
  first=$!
  (
    renice -n 10 -p "$BASHPID" >/dev/null
    "$2"
  ) &>"$log" &
  second=$!
  wait "$first" || status=$?
  wait "$second" || status=$?
  cat "$log"
  rm "$log"
  if ((status != 0)); then echo "A step of $1 or $2 failed: it is the one that has no seconds above." >&2; fi
  return "$status"
}
