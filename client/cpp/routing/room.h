// Finds room for a new array. A server chooses among its own devices, but knows of no replicas.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "client/cpp/routing/client_core.h"

namespace primd::internal {

// Whether it asks for one replica or device.
inline bool IsTied(const NewArray& where) {
  return where.near || !where.replica.empty() || !where.device.empty();
}
inline bool IsGiven(const NewArray& where) { return IsTied(where) || !where.for_name.empty(); }

struct Room {
  NewArray place;
  uint64_t free_bytes;
};

// The devices of all replicas, from the best for so many bytes on. There are none if the array is
// tied, or its group exists. Clients that start one group at the same time get the same order.
absl::StatusOr<std::vector<Room>> RoomsFor(ClientCore& core, const NewArray& where, uint64_t bytes,
                                           const CallSettings& settings);

// Calls `make` for `where` and, if that lacks room, for each device that has the `least_bytes`.
absl::StatusOr<Array> WhereThereIsRoom(
    ClientCore& core, const NewArray& where, uint64_t least_bytes, const CallSettings& settings,
    absl::FunctionRef<absl::StatusOr<Array>(const NewArray&)> make);

}  // namespace primd::internal
