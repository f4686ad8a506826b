#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "client/cpp/routing/client_core.h"
#include "client/cpp/types/shared_region.h"

namespace primd::internal {

// Makes a region of zeros, and gives it to a server on this node; see region.proto.
absl::StatusOr<std::shared_ptr<SharedRegion>> AttachRegion(ClientCore& core, uint64_t bytes,
                                                           const CallSettings& settings);

// An error unless the server's socket may be in reach.
absl::Status CheckOnThisNode(ClientCore& core, const v1::GetInfoResponse& server);
// Maps the allocation of the whole array, which first moves into one of its own if need be.
absl::StatusOr<std::shared_ptr<Mapping>> MapArray(ClientCore& core, const Array& array,
                                                  const CallSettings& settings);

// Shares the array's pages again, if any has been withdrawn. It first waits until the server has
// finished with the region.
absl::Status ShareAgain(ClientCore& core, const SharedArray& array, const CallSettings& settings);

}  // namespace primd::internal
