// Early returns for absl::Status. The Abseil that Debian ships has none.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define PRIMD_RETURN_IF_ERROR(expression)                               \
  do {                                                                  \
    if (absl::Status primd_status = (expression); !primd_status.ok()) { \
      return primd_status;                                              \
    }                                                                   \
  } while (false)

// PRIMD_ASSIGN_OR_RETURN(const int value, Parse(text));
#define PRIMD_ASSIGN_OR_RETURN(target, ...) \
  PRIMD_ASSIGN_OR_RETURN_VIA(PRIMD_JOIN(primd_result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define PRIMD_ASSIGN_OR_RETURN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                          \
  if (!result.ok()) return std::move(result).status();  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define PRIMD_JOIN(a, b) PRIMD_JOIN_TOKENS(a, b)
#define PRIMD_JOIN_TOKENS(a, b) a##b
