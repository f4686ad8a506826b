// Errors as the user sees them: with a reason, and perhaps a hint of when to retry.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "primd/client.h"
#include "primd/v1/operand.pb.h"

namespace primd::internal {

// What the client refuses on the servers' behalf.
absl::Status Refusal(absl::StatusCode code, const char* reason, const std::string& message,
                     std::optional<std::chrono::milliseconds> hint = std::nullopt);
// The same failure in other words.
absl::Status Reworded(const absl::Status& status, const std::string& message);

// With the reason and the hint.
absl::Status ToStatus(const v1::Failure& failure);

// Marks the failure of a message that is known never to have left, so that any may be sent again.
absl::Status Unsent(absl::Status status);
bool IsUnsent(const absl::Status& status);
absl::Status WithoutUnsent(absl::Status status);
// Unsent, because its connection was closing. A new one may well take it.
absl::Status TurnedAway(absl::Status status);
bool IsTurnedAway(const absl::Status& status);
// Marks a failure after which connections to that server may look sound, and be as silent.
absl::Status AfterSilence(absl::Status status);
bool IsAfterSilence(const absl::Status& status);

}  // namespace primd::internal
