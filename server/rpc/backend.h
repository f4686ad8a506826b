#pragma once

#include <functional>
#include <string>

#include "server/arrays/shared_region.h"
#include "server/arrays/store.h"
#include "server/engine/fleet.h"
#include "server/guard/guard.h"
#include "server/plan/operation.h"

namespace primd::rpc {

// Bounds what the server holds before it has admitted a request.
struct Transport {
  struct Limits {
    uint64_t max_streams = 1024;
    uint64_t max_connections = 4096;
    uint64_t max_calls_per_connection = 4096;
    uint64_t max_buffered_bytes = 1 << 30;
  };

  explicit Transport(const Limits& chosen)
      : limits(chosen),
        streams({"max_streams", "streams", chosen.max_streams, errors::Reason::kQueueFull}),
        buffered_bytes({"max_buffered_bytes", "bytes of buffer", chosen.max_buffered_bytes,
                        errors::Reason::kQueueFull}) {}

  const Limits limits;
  tenants::Pool streams;
  tenants::Pool buffered_bytes;  // Of the messages of streams, and of long lists of arrays.
};

// What calls need of the server. What it refers to outlives them.
struct Backend {
  engine::Fleet& fleet;
  arrays::Store& store;
  arrays::RegionTable& regions;
  guard::Guard& guard;
  Transport& transport;
  plan::Limits limits;
  // A stream admits no further request while it has so much unanswered.
  std::function<engine::Load(const tenants::Tenant&)> stream_window;
  std::string shm_socket{};  // Empty if there is none.
};

}  // namespace primd::rpc
