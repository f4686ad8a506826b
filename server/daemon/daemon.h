#pragma once

#include "server/daemon/flags.h"

namespace primd::daemon {

// Serves until SIGTERM or SIGINT, or until the device fails, and returns the status to exit with.
// Call it before the process has a second thread, so that all threads inherit its signal mask.
int Serve(const Flags& flags);

}  // namespace primd::daemon
