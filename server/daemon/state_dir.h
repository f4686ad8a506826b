#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "server/daemon/address.h"
#include "server/daemon/flags.h"
#include "server/state/directory.h"

namespace primd::daemon {

// Opens the directory that the flags mean, if any. The error is NOT_FOUND if the daemon may do
// without: it is the default one, cannot be written, and holds nothing that could come back later.
absl::StatusOr<std::optional<state::Directory>> OpenStateDir(const Flags& flags,
                                                             const Address& listen);

}  // namespace primd::daemon
