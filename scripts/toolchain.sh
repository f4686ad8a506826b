# shellcheck shell=bash disable=SC2034,SC2154
# Sourced with `root` set. use_toolchain installs the compilers and libraries by one of two routes,
# puts them in the environment, and names them in `toolchain`. use_client_toolchain is for pip.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/primd

fail() {
  echo "dev: $*" >&2
  exit 1
}

find_conda() {
  type -P micromamba || type -P mamba || type -P conda
}

# Named by its recipe, so that checkouts of different ages can share the cache.
prefix_of() { echo "$cache/env-$(sha256sum <"$1" | cut -c1-12)"; }

# use_conda RECIPE
use_conda() {
  local conda prefix
  conda=$(find_conda) || fail "PRIMD_ROUTE=conda needs micromamba, mamba or conda on PATH"
  prefix=$(prefix_of "$1")
  if [[ ! -e $prefix/.complete ]]; then
    echo "dev: creating the toolchain in $prefix" >&2
    rm -rf "$prefix"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
      "$conda" env create --quiet --prefix "$prefix" --file "$1" >&2
    touch "$prefix/.complete"
  fi
  # The last folder has binutils under their plain names.
  export PATH=$prefix/bin:$PATH:$prefix/x86_64-conda-linux-gnu/bin
  export CMAKE_PREFIX_PATH=$prefix:$prefix/targets/x86_64-linux
  export CXX=$prefix/bin/x86_64-conda-linux-gnu-g++
  export CUDACXX=$prefix/bin/nvcc CUDAHOSTCXX=$CXX
  toolchain=$prefix
}

use_system() {
  local packages=(
    g++ cmake ninja-build ccache pkg-config patchelf xz-utils
    libgrpc++-dev protobuf-compiler-grpc libprotobuf-dev prometheus-cpp-dev zlib1g-dev
    libssl-dev openssl libcurl4-openssl-dev python3-dev
    libspdlog-dev libcli11-dev libgoogle-perftools-dev libhwy-dev libgtest-dev libgmock-dev
    libicu-dev libzip-dev nlohmann-json3-dev libxxhash-dev
  )
  type -P apt-get >/dev/null || fail "install micromamba, or use Debian or Ubuntu"
  local package missing=() sudo=()
  for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  if ((${#missing[@]} > 0)); then
    echo "dev: installing ${missing[*]}" >&2
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --no-install-recommends "${missing[@]}" >&2
  fi
  [[ ! -x /usr/local/cuda/bin/nvcc ]] || export PATH=$PATH:/usr/local/cuda/bin
  toolchain=system
}

choose_route() {
  route=system
  [[ $(uname -sm) != "Linux x86_64" ]] || ! find_conda >/dev/null || route=conda
  route=${PRIMD_ROUTE:-$route}
  [[ $route == conda || $route == system ]] || fail "PRIMD_ROUTE is $route; it must be conda or system"
}

use_ccache() {
  export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
}

use_toolchain() {
  local route
  choose_route
  if [[ $route == conda ]]; then use_conda "$root/environment.yml"; else use_system; fi
  use_ccache
}

# The whole toolchain if it is there, and else only what the client needs of it.
use_client_conda() {
  local recipe=$root/environment.yml
  if [[ ! -e $(prefix_of "$recipe")/.complete ]]; then
    mkdir -p "$cache"
    recipe=$cache/client-environment.yml
    grep -E '^[a-z]|- (conda-forge|gxx|sysroot|cmake|ninja|ccache|lib(grpc|protobuf|abseil)|zlib)' \
      "$root/environment.yml" >"$recipe"
  fi
  use_conda "$recipe"
}

# use_client_toolchain HEADERS VERSION, of the Python to build for. It installs nothing outside the
# cache, and sets PRIMD_TOOLCHAIN and PRIMD_PYTHON_HEADERS.
use_client_toolchain() {
  local route program headers=$1 missing=()
  choose_route
  if [[ $route == conda ]]; then
    use_client_conda
    if [[ ! -e $headers/Python.h ]]; then
      headers=$(conda_python "$2")/include/python$2
    fi
  else
    toolchain=system
    for program in "${CXX:-c++}" protoc grpc_cpp_plugin; do
      type -P "$program" >/dev/null || missing+=("$program")
    done
    [[ -e $headers/Python.h ]] || missing+=(Python.h)
    ((${#missing[@]} == 0)) || fail "to build primd's client, this machine lacks ${missing[*]}.
Install one of these, and try again:
  on x86-64 Linux        micromamba, on the PATH
  on Debian or Ubuntu    g++ libgrpc++-dev protobuf-compiler-grpc libprotobuf-dev libssl-dev python3-dev
  on macOS               Xcode's command line tools, and Homebrew's grpc"
  fi
  ! type -P ccache >/dev/null || use_ccache
  export PRIMD_TOOLCHAIN=${toolchain##*/} PRIMD_PYTHON_HEADERS=$headers
}

# conda_python VERSION: prints the prefix of such a Python.
conda_python() {
  local prefix=$cache/python-$1
  [[ -x $prefix/bin/python ]] || "$(find_conda)" create --quiet --yes --prefix "$prefix" \
    --override-channels --channel conda-forge "python=$1" >&2
  echo "$prefix"
}
