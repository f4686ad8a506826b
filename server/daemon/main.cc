#include <variant>

#include "server/daemon/daemon.h"
#include "server/daemon/flags.h"

int main(int argc, char** argv) {
  const auto parsed = primd::daemon::ParseFlags(argc, argv);
  if (const auto* flags = std::get_if<primd::daemon::Flags>(&parsed)) {
    return primd::daemon::Serve(*flags);
  }
  return *std::get_if<int>(&parsed);
}
