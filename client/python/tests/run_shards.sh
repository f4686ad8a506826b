#!/usr/bin/env bash
# run_shards.sh [ARGS]: runs every test file at once, each with its own daemons, from the folder that
# `scripts/python.sh kit` writes. It installs nothing. ARGS go to pytest.
set -uo pipefail
kit=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
PRIMD_BIN=$(realpath "${PRIMD_BIN:?must be the folder of primd}") || exit
export PRIMD_BIN PYTHONPATH=$kit/packages
cd "$kit/client/python" || exit

# Prints its report in one piece. Status 5 means that none of the file's tests was selected.
shard() {
  local report status
  report=$(timeout 300 "${PRIMD_PYTHON:-python3}" -m pytest --quiet --tb=short \
    -m "not packaging" "$@" 2>&1)
  status=$?
  printf '== %s\n%s\n' "$1" "$report"
  ((status == 0 || status == 5))
}

shards=()
for file in tests/test_*.py tests/*/test_*.py; do
  shard "$file" "$@" &
  shards+=($!)
done
status=0
for id in "${shards[@]}"; do
  wait "$id" || status=1
done
exit "$status"
