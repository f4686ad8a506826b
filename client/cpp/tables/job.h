#pragma once

#include <string>

#include "client/cpp/api/perform.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {

// What the requests of one blocking call share.
struct Job {
  // Takes the arguments of one of the functions in perform.h.
  template <typename... Arguments>
  auto Do(const Arguments&... arguments) const {
    return Perform(core, settings, arguments...);
  }

  ClientCore& core;
  CallSettings settings;
};

inline absl::Status WrongType(const std::string& message) {
  return Refusal(absl::StatusCode::kInvalidArgument, "INVALID_TYPE", message);
}

}  // namespace primd::internal
