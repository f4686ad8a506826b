#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace primd::test {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches a Status or StatusOr that has `code`, and `text` in its message.
MATCHER_P2(FailsWith, code, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << "whose status is " << status;
  return status.code() == code && std::string(status.message()).find(text) != std::string::npos;
}

// Matches a process's Exit that has `status`, and `text` in its output.
MATCHER_P2(ExitsWith, status, text, "") {
  *result_listener << "which exited with " << arg.status << " after: " << arg.output;
  return arg.status == status && arg.output.find(text) != std::string::npos;
}

inline void ExpectOk(const absl::Status& status) { EXPECT_TRUE(status.ok()) << status; }

// Fails the test, by throwing, if there is no value.
template <typename T>
T ValueOf(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace primd::test
