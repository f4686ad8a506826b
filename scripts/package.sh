#!/usr/bin/env bash
# package.sh BUILD [--with-tests]: packs the programs with every shared library that they need but
# the C library, so that the archive runs from any folder on any x86-64 Linux with as new a glibc.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$1

read -r _ version _ < <("$build/bin/primd" --version)
name=primd-$version-linux-$(uname -m)
programs=("$build"/bin/{primd,primctl})
if [[ ${2:-} == --with-tests ]]; then
  name+=-with-tests
  programs+=("$build"/bin/primd_*)
fi

work=$(mktemp -d "$build/package.XXXXXX")
trap 'rm -rf "$work"' EXIT
stage=$work/$name
mkdir -p "$stage"/{bin,lib,proto}
cp "${programs[@]}" "$stage/bin"
cp -r "$root/proto/primd" "$stage/proto"
cp -r "$root"/{README.md,CHANGELOG.md,docs} "$stage"
if [[ ${2:-} == --with-tests ]]; then
  cp "$root/scripts/gpu-check.sh" "$stage/bin"
  (cd "$root" && cp --parents tests/client/placement_vectors.tsv deploy/haproxy/* "$stage")
fi

loaded=()
if [[ -e $build/libduckdb.so ]]; then
  loaded=("$(realpath "$build/libduckdb.so")")
  cp -L "$build/libduckdb.so" "$stage/lib"
fi
ldd "${programs[@]}" "${loaded[@]}" |
  awk '$2 == "=>" && $1 !~ /(^lib(c|m|dl|rt|pthread|resolv)\.so|ld-linux)/ { print $3 }' |
  awk -F/ '!seen[$NF]++' | xargs -d '\n' cp -L -t "$stage/lib"
chmod u+w "$stage"/lib/*
for file in "${programs[@]/#"$build"/"$stage"}" "$stage"/lib/*; do
  strip --strip-unneeded "$file"
  # shellcheck disable=SC2016  # The loader expands $ORIGIN.
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$file"
done

# One block and a long window, because most programs hold the same kernels.
tar -C "$work" --owner=0 --group=0 -c "$name" | xz -T1 --lzma2=preset=1,dict=64MiB >"$work/archive"
mv "$work/archive" "$build/$name.tar.xz"
echo "$build/$name.tar.xz"
