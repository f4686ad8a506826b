#!/usr/bin/env bash
# gpu-check.sh [BIN] [PART...]: what CI cannot run. Every test, with a missing GPU counted as a
# failure, then a short selection under compute-sanitizer. BIN holds the programs; by default, this
# folder does. The Python tests run if the folder from `scripts/python.sh kit` lies beside BIN.
set -uo pipefail
parts=(conformance engine server e2e e2e-grpc soak soak-grpc python memcheck racecheck)

bin=$(dirname "${BASH_SOURCE[0]}")
if [[ -x ${1:-}/primd ]]; then
  bin=$1
  shift
fi
for part in "$@"; do
  for known in "${parts[@]}"; do [[ $part == "$known" ]] && continue 2; done
  echo "gpu-check: $part is neither a folder with primd in it, nor one of: ${parts[*]}" >&2
  exit 2
done
shards=$bin/../python-tests/client/python/tests/run_shards.sh
if (($# > 0)); then
  parts=("$@")
elif [[ ! -e $shards ]]; then
  echo "gpu-check: skipping the Python tests, since $bin/../python-tests is missing"
  read -ra parts <<<"${parts[*]/python/}"
fi

selection='*RawMemory.*/cuda:TilePrefix*:*Boundaries/cuda:*Converts*/cuda:*ShareABatch/cuda'
selection+=':*Resident*/cuda:*Carries/cuda:*AnyMixIsRight/cuda:*Accumulator*/cuda'
selection+=':*DownColumns/cuda:*InPlace/cuda:*MemcpyByIndex*/cuda:*HugeRangesIsRight/cuda'
selection+=':*ShareABatchWithOthers/cuda:*Pages*/cuda:*ThereAndBack/cuda:*WroteThere/cuda'
selection+=':*EveryMagnitude*/cuda:*BothSigns*/cuda:*Logarithmic*/cuda:*FewColumns*/cuda'
selection+=':*FlowBins*/cuda:*EachColumnOnce/cuda:*Statistics*/cuda:*AnyTree/cuda:*Nulls*/cuda'

export PRIMD_REQUIRE_GPU=1 GTEST_BRIEF=1
check() {
  case $1 in
    conformance | engine) timeout 900 "$bin/primd_$1_test" ;;
    server | e2e) PRIMD_DEVICE=cuda:0 timeout 900 "$bin/primd_$1_test" ;;
    e2e-grpc) PRIMD_LOCAL=0 check e2e ;;
    soak) PRIMD_DEVICE=cuda:0 timeout 900 "$bin/primd_soak" 120 ;;
    soak-grpc) PRIMD_DEVICE=cuda:0 timeout 900 "$bin/primd_soak" 120 --no-local ;;
    python) PRIMD_DEVICE=cuda:0 PRIMD_BIN=$bin "$shards" ;;
    memcheck | racecheck)
      timeout 900 compute-sanitizer --tool "$1" --error-exitcode 1 \
        "$bin/primd_conformance_test" --gtest_filter="$selection"
      ;;
  esac
}

failed=()
for part in "${parts[@]}"; do
  echo "gpu-check: $part"
  start=$SECONDS
  check "$part" || failed+=("$part")
  echo "gpu-check: $part took $((SECONDS - start)) s"
done
((${#failed[@]} == 0)) && echo "gpu-check: passed: ${parts[*]}" || echo "gpu-check: FAILED: ${failed[*]}"
((${#failed[@]} == 0))
