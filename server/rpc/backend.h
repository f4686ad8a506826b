#pragma once

#include <string>

#include "server/arrays/shared_region.h"
#include "server/arrays/store.h"
#include "server/engine/fleet.h"
#include "server/plan/operation.h"

namespace primd::rpc {

// What calls need of the server. What it refers to outlives them.
struct Backend {
  engine::Fleet& fleet;
  arrays::Store& store;
  arrays::RegionTable& regions;
  plan::Limits limits;
  // A stream admits no further request while it has so much unanswered.
  engine::Load stream_window;
  std::string shm_socket{};  // Empty if there is none.
};

}  // namespace primd::rpc
