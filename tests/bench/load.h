#pragma once

#include <primd/client.h>

#include <chrono>
#include <cstdint>

#include "absl/status/statusor.h"

namespace primd::bench {

enum class Answer : uint8_t { kEcho, kSums };

// Keeps `in_flight` scans of 4 KiB going for `duration`, each caller with its own random input, and
// checks every answer. Returns the calls a second.
absl::StatusOr<double> ScanRate(const Client& client, int in_flight, Answer answer,
                                std::chrono::milliseconds duration);

}  // namespace primd::bench
