#include "client/cpp/routing/room.h"

#include <algorithm>
#include <functional>
#include <string>

#include "base/status_macros.h"
#include "client/cpp/routing/placement.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {

absl::StatusOr<std::vector<Room>> RoomsFor(ClientCore& core, const NewArray& where, uint64_t bytes,
                                           const CallSettings& settings) {
  std::vector<Room> rooms;
  if (IsTied(where)) return rooms;
  const std::string group = GroupOf(where.for_name);
  if (!where.for_name.empty()) {
    PRIMD_ASSIGN_OR_RETURN(const auto listed, core.directory().List(group, settings));
    for (const v1::ArrayInfo& array : listed.arrays) {
      if (GroupOf(array.name()) == group) return rooms;
    }
  }
  PRIMD_ASSIGN_OR_RETURN(const auto servers, core.directory().Servers(settings));
  std::vector<std::string> addresses(servers.size());
  std::ranges::transform(servers, addresses.begin(), &v1::GetInfoResponse::address);
  for (const std::string& address : Ranked(group, addresses)) {
    const auto server = std::ranges::find(servers, address, &v1::GetInfoResponse::address);
    for (const v1::Device& device : server->devices())
      rooms.push_back({{.replica = address, .device = device.id()}, device.free_bytes()});
  }
  // For a group, all that have enough are equal, since the room changes as others upload.
  const uint64_t enough = where.for_name.empty() ? UINT64_MAX : bytes;
  std::ranges::stable_sort(rooms, std::greater(),
                           [&](const Room& room) { return std::min(room.free_bytes, enough); });
  return rooms;
}

absl::StatusOr<Array> WhereThereIsRoom(
    ClientCore& core, const NewArray& where, uint64_t least_bytes, const CallSettings& settings,
    absl::FunctionRef<absl::StatusOr<Array>(const NewArray&)> make) {
  absl::StatusOr<Array> made = make(where);
  const std::string reason = ReasonOf(made.status());
  if (reason != "QUOTA_FULL" && reason != "LIMIT_EXCEEDED") return made;
  const absl::StatusOr<std::vector<Room>> rooms = RoomsFor(core, where, least_bytes, settings);
  if (!rooms.ok() || rooms->size() == 1) return made;
  for (const Room& room : *rooms) {
    if (room.free_bytes < least_bytes) break;
    if (absl::StatusOr<Array> other = make(room.place); other.ok()) return other;
    PRIMD_RETURN_IF_ERROR(settings.CheckWanted());
  }
  return made;
}

}  // namespace primd::internal
