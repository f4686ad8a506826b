#include "server/daemon/state_dir.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace primd::daemon {
namespace {

namespace fs = std::filesystem;

fs::path PathIn(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

absl::StatusOr<fs::path> DefaultFor(std::string address) {
  fs::path states = PathIn("XDG_STATE_HOME");
  if (states.empty()) states = PathIn("HOME") / ".local/state";
  if (states.is_relative())
    return absl::NotFoundError("there is no state directory, since HOME is not set");
  std::ranges::replace_if(
      address, [](char c) { return !absl::ascii_isalnum(c) && c != '.' && c != '-'; }, '_');
  return states / "primd" / address;
}

}  // namespace

absl::StatusOr<std::optional<state::Directory>> OpenStateDir(const Flags& flags,
                                                             const Address& listen) {
  if (flags.state_dir == "none") return std::nullopt;
  const bool is_default = flags.state_dir.empty();
  if (is_default && flags.advertise.empty() && listen.port == 0) {
    spdlog::info("saving nothing, since port 0 gives another address each time; see --state-dir");
    return std::nullopt;
  }
  fs::path path = flags.state_dir;
  if (is_default) {
    PRIMD_ASSIGN_OR_RETURN(path, DefaultFor(flags.advertise.empty() ? listen.ForClients(listen.port)
                                                                    : flags.advertise));
  }
  absl::StatusOr<state::Directory> directory = state::Directory::Open(path);
  if (directory.ok()) return *std::move(directory);
  const std::string message =
      absl::StrCat("the state directory ", path.string(), ": ", directory.status().message());
  return is_default && absl::IsNotFound(directory.status())
             ? absl::NotFoundError(message)
             : absl::FailedPreconditionError(message);
}

}  // namespace primd::daemon
