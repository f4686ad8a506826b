// Moves arrays of any size, in chunks, over several connections at once.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/chunking/host_sink.h"
#include "client/cpp/routing/client_core.h"

namespace primd::internal {

// Empty unless it says which.
std::string ReplicaOf(const NewArray& where);
void SetNewArray(const ClientCore& core, const NewArray& where, v1::NewArray& message);

absl::StatusOr<Array> Create(ClientCore& core, ElementType type, const Shape& shape,
                             const NewArray& where, const CallSettings& settings);
// An empty array, near which others of so many bytes in all can be made. By default they are many.
absl::StatusOr<Array> CreateAnchor(ClientCore& core, const NewArray& where,
                                   std::optional<uint64_t> bytes, const CallSettings& settings);
// One that ShareArray need not move.
absl::StatusOr<Array> CreateToShare(ClientCore& core, ElementType type, uint64_t count,
                                    const NewArray& where, const CallSettings& settings);
absl::StatusOr<Array> Put(ClientCore& core, const Reader& values, const NewArray& where,
                          const CallSettings& settings);
// If it fails, part of the array may have been written. So no one else may know of that.
absl::Status Upload(ClientCore& core, const Reader& values, const Array& into,
                    const CallSettings& settings);
// By way of the host, a piece at a time, and under the same rule.
absl::Status Relay(ClientCore& core, const Array& from, const Array& into,
                   const CallSettings& settings);
// The sink has begun, and these are its elements from `first` on.
absl::Status Download(ClientCore& core, const Array& array, const HostSink& sink, uint64_t first,
                      const CallSettings& settings);
// The whole of a result, to a placement on the host.
absl::StatusOr<Output> Fetch(ClientCore& core, const Array& array, const Placement& placement,
                             const CallSettings& settings);

// So that chunks which are read from it belong together.
absl::StatusOr<Array> AtPresentVersion(ClientCore& core, const Array& array,
                                       const CallSettings& settings);

// An array beside `into` that takes the chunks of a write, so that one request can then make all of
// it.
absl::StatusOr<Array> CreateDraft(ClientCore& core, ElementType type, uint64_t count,
                                  const Array& into, const CallSettings& settings);

// For work in chunks, where the server would notice a mismatch only after some were written.
absl::Status CheckFits(ElementType type, uint64_t count, const SharedArray& into);

}  // namespace primd::internal
