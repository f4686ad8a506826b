#!/usr/bin/env bash
# Tests, lints and packs the Python client, in a cached virtual environment. ./dev runs it.
set -euo pipefail

usage() {
  cat <<'EOF'
usage: scripts/python.sh COMMAND

  test [--full] [ARGS]   run pytest on the daemon in PRIMD_BIN (default: build/bin);
                         --full also runs the slow tests, with haproxy where there is apt-get
  browser                install Debian's Chromium, for the dashboard's test
  lint [--fix]           ruff and mypy; --fix formats first
  bench [FLAGS]          run tests/bench/calls
  wheel [--programs]     write the wheel into build/python; it may hold those in PRIMD_BIN
  kit                    write build/python-tests, with such a wheel unpacked, for a machine that
                         can install nothing
  headers                print the folders of those that the module includes
  run [ARGS]             run Python, with the client importable

  PRIMD_PYTHON=python3       the interpreter; on a GPU, bench needs CuPy or PyTorch in it
  PRIMD_TARGET_PYTHON=3.12   the version that will run the kit
EOF
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
project=$root/client/python
wheels=$root/build/python
PRIMD_BIN=$(realpath -m "${PRIMD_BIN:-$root/build/bin}")
export PRIMD_BIN

# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"

is_usable() { "$1" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
ask_sysconfig() { "$1" -c "import sysconfig; print(sysconfig.$2)"; }
headers_of() { ask_sysconfig "$1" 'get_path("include")'; }

apt_install() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  { "${sudo[@]}" apt-get update -qq && "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "$@" >/dev/null; } >&2
}

# Prints a Python that can make environments: the user's own, or else one by the toolchain's route.
find_python() {
  local route found=${PRIMD_PYTHON:-python3}
  choose_route
  if [[ -n ${PRIMD_PYTHON:-} ]]; then
    :
  elif [[ $route == conda ]]; then
    is_usable "$found" || found=$(conda_python 3.12)/bin/python
  elif ! { is_usable "$found" && [[ -e $(headers_of "$found")/Python.h ]]; } && type -P apt-get >/dev/null; then
    found=/usr/bin/python3
    apt_install python3-venv python3-dev
  fi
  is_usable "$found" || fail "$found is not Python 3.11 or later with venv; set PRIMD_PYTHON to one"
  echo "$found"
}

# The environment holds only dependencies, and is named by its recipe, so checkouts can share it.
use_environment() {
  local base prefix dependencies
  base=$(find_python)
  prefix=$cache/venv-$({ "$base" -VV && cat "$project/pyproject.toml"; } | sha256sum | cut -c1-12)
  python=$prefix/bin/python
  export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
  if [[ ! -e $prefix/.complete || ! -x $python ]]; then
    echo "dev: creating the Python environment in $prefix" >&2
    "$base" -m venv --clear "$prefix"
    mapfile -t dependencies < <("$python" -c 'import sys, tomllib
recipe = tomllib.load(sys.stdin.buffer)
print(*recipe["project"]["dependencies"], *recipe["build-system"]["requires"], sep="\n")' <"$project/pyproject.toml")
    "$python" -m pip install --quiet 'pip>=25.1' >&2 # For --group.
    "$python" -m pip install --quiet --group "$project/pyproject.toml:dev" "${dependencies[@]}" >&2
    touch "$prefix/.complete"
  fi
}

# build_wheel FOLDER [--programs]. In this environment, so that the next build finds this one's files.
build_wheel() {
  local programs=()
  [[ -z ${2:-} ]] || programs=(--config-settings "cmake.define.PRIMD_WHEEL_PROGRAMS=$PRIMD_BIN")
  rm -f "$1"/primd-*.whl
  PATH=$(dirname "$python"):$PATH "$python" -m pip wheel --quiet --no-deps --no-build-isolation \
    --wheel-dir "$1" "${programs[@]}" "$project" >&2
}

# Puts the module and its libraries beside the source, so that it can be imported in place.
use_source() {
  local package=$project/src/primd work=$wheels/module recipe
  recipe=$({ echo "$python ${PRIMD_ROUTE:-}" && cd "$root" &&
    find base cmake proto client/cpp client/python/native -type f -print0 |
    sort -z | xargs -0 cat; } | sha256sum)
  if [[ $(cat "$package/_libs/.recipe" 2>/dev/null) != "$recipe" ]]; then
    rm -rf "$work" "$package"/{_libs,_native*.so}
    build_wheel "$work"
    "$python" -m zipfile --extract "$work"/primd-*.whl "$work"
    mkdir -p "$work/primd/_libs"
    mv "$work"/primd/{_libs,_native*.so} "$package"
    echo "$recipe" >"$package/_libs/.recipe"
  fi
  export PYTHONPATH=$project/src
}

# For the tests that speak the protocol themselves.
write_descriptors() {
  "$python" -m grpc_tools.protoc --proto_path="$root/proto" \
    --descriptor_set_out="$project/tests/wire.binpb" "$root"/proto/primd/v1/*.proto
}

# The machine that runs it must have pytest, NumPy, grpcio and protobuf.
write_kit() {
  local install=("$python" -m pip install --quiet --no-compile --target "$1/packages")
  rm -rf "$1"
  write_descriptors
  "${install[@]}" --no-deps "$wheels"/primd-*.whl hypothesis sortedcontainers >&2
  tar -C "$root" -c --exclude=__pycache__ client/python/{pyproject.toml,tests} examples/python \
    tests/bench/calls tests/client/placement_vectors.tsv docs/{analysis,python,tables,tutorial}.md deploy/haproxy |
    tar -C "$1" -x
  echo "$1"
}

lint() {
  local status=0 sources=("$project" "$root/examples/python" "$root/tests/bench")
  ruff() { "$python" -m ruff "$@" --quiet --no-cache --config pyproject.toml "${sources[@]}"; }
  cd "$project"
  if [[ ${1:-} == --fix ]]; then
    ruff check --fix-only
    ruff format
  fi
  ruff check || status=1
  ruff format --diff || status=1
  "$python" -m mypy --strict --no-error-summary --cache-dir "$root/build/mypy" \
    src backend.py native "$root/tests/bench" || status=1
  return "$status"
}

command=${1:-}
shift || true
case $command in
  test)
    selection=(-m "not slow") with_haproxy=()
    if [[ ${1:-} == --full ]]; then
      selection=()
      ! type -P apt-get >/dev/null || with_haproxy=("$root/scripts/deploy.sh" run)
      shift
    fi
    use_environment
    use_source
    write_descriptors
    cd "$project"
    exec "${with_haproxy[@]}" "$python" -m pytest --quiet "${selection[@]}" "$@"
    ;;
  browser)
    type -P chromium >/dev/null || apt_install chromium
    ;;
  lint)
    use_environment
    lint "$@"
    ;;
  bench)
    use_environment
    use_source
    # A peer must suit the machine's CUDA, so it comes from the user's own Python.
    own=${PRIMD_PYTHON:-python3}
    ! { "$own" -c 'import cupy' || "$own" -c 'import torch'; } 2>/dev/null || python=$own
    exec "$python" "$root/tests/bench/calls" "$@"
    ;;
  wheel)
    [[ ${1:---programs} == --programs ]] || fail "wheel takes --programs or nothing, not $1"
    use_environment
    build_wheel "$wheels" "$@"
    echo "$wheels"/primd-*.whl
    ;;
  kit)
    PRIMD_PYTHON=$(conda_python "${PRIMD_TARGET_PYTHON:-3.12}")/bin/python
    use_environment
    build_wheel "$wheels" --programs
    write_kit "$root/build/python-tests"
    ;;
  headers)
    use_environment
    use_client_toolchain "$(headers_of "$python")" "$(ask_sysconfig "$python" 'get_python_version()')"
    echo "$PRIMD_PYTHON_HEADERS"
    "$python" -m nanobind --include_dir
    ;;
  run)
    use_environment
    use_source
    exec "$python" "$@"
    ;;
  *)
    usage >&2
    exit 2
    ;;
esac
