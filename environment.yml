# The private toolchain that ./dev creates when micromamba, mamba or conda is on PATH.
name: primd
channels:
  - conda-forge
dependencies:
  # Compilers. CUDA 13.0 runs on driver 580 and later; the old sysroot keeps the archive portable.
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake>=3.25
  - ninja
  - ccache
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-static
  # Libraries
  - libgrpc=1.83
  - libprotobuf
  - libabseil
  - prometheus-cpp=1.3
  - spdlog
  - cli11
  - gperftools
  - libhwy
  - zlib
  - xxhash
  - icu
  - libzip
  - nlohmann_json
  - libduckdb>=1.4
  - gtest
  - gmock
  # Tests, lint and packaging
  - grpcurl
  - clang=22
  - clang-tools=22
  - buf
  - shellcheck
  - patchelf
  - xz
