#pragma once

#include <functional>
#include <string>

#include "base/packet_socket.h"
#include "server/arrays/shared_region.h"
#include "server/arrays/store.h"
#include "server/engine/fleet.h"
#include "server/guard/guard.h"
#include "server/plan/limits.h"
#include "server/protocol/transport_pools.h"
#include "server/state/keeper.h"

namespace primd::protocol {

// What calls need of the server. What it refers to outlives them.
struct Backend {
  engine::Fleet& fleet;
  arrays::Store& store;
  const state::Keeper& keeper;
  arrays::RegionTable& regions;
  guard::Guard& guard;
  TransportPools& pools;
  plan::Limits limits;
  // A stream admits no further request while it has so much unanswered.
  std::function<engine::Load(const tenants::Tenant&)> stream_window;
  std::string shm_socket{};  // Empty if there is none.
  std::string node = ThisNode();
  uint32_t replicas = 1;
};

}  // namespace primd::protocol
