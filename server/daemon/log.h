#pragma once

#include <cstdint>

namespace primd::daemon {

enum class LogFormat : uint8_t { kText, kJson };

// Sends spdlog's messages, and those of gRPC and protobuf, to standard error. Each takes one line,
// whatever it holds. A thread of their own writes them, so that a reader who stalls holds up no
// one. Call it once.
void StartLogging(LogFormat format);

// Waits a short while for what is still to be written, and returns whether it was.
bool FlushLog();

}  // namespace primd::daemon
