#pragma once

#include "absl/status/statusor.h"
#include "server/arrays/store.h"
#include "server/engine/fleet.h"
#include "server/guard/guard.h"
#include "server/state/descriptions.h"
#include "server/state/directory.h"
#include "server/state/inventory.h"
#include "server/state/porter.h"
#include "server/state/recorder.h"

namespace primd::state {

struct Restoration {
  NameRecords records;
  ArraysById arrays;  // Those that were loaded. Their gates must be locked.
};

// Gives the store every name in the directory, be its array sound, behind or lost, and tells the
// inventory of their files. It removes those that no name needs, and no others.
absl::StatusOr<Restoration> Restore(const Directory& directory, const engine::Fleet& fleet,
                                    guard::Guard& guard, Porter& porter, arrays::Store& store,
                                    Inventory& inventory);

}  // namespace primd::state
