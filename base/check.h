#pragma once

#include <cstdio>
#include <cstdlib>

// Aborts when an invariant is broken, in every build. Never use it on what a client controls.
#define PRIMD_CHECK(condition) \
  ((condition) ? void() : ::primd::CheckFailed(__FILE__, __LINE__, #condition))

namespace primd {

[[noreturn]] inline void CheckFailed(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace primd
