#pragma once

#include "server/arrays/store.h"
#include "server/engine/fleet.h"
#include "server/plan/operation.h"

namespace primd::rpc {

// What calls need of the server. The fleet and the store outlive them.
struct Backend {
  engine::Fleet& fleet;
  arrays::Store& store;
  plan::Limits limits;
};

}  // namespace primd::rpc
