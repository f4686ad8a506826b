// Keeps named arrays beyond the process. docs/state.md has the promises and the format.
//
// What keeps a crash from being silent is an order. A name is on the disk before the client hears
// that it is given. An array's checkpoint counts as current only while it has a mark, and the mark
// is gone from the disk before the next write begins. So after a crash a name without a checkpoint
// is lost, one without a mark is behind, and any other has all that was acknowledged.
//
//   the Recorder   writes names and removes marks, while a client waits
//   the Saver      writes checkpoints and makes marks, in the background
//   the Inventory  is what they both know of each array
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/arrays/store.h"
#include "server/engine/fleet.h"
#include "server/guard/guard.h"
#include "server/state/directory.h"

namespace primd::state {

// As primd.v1.SaveState, and numbered from 0 in its order.
enum class SaveState : uint8_t { kOff, kSaved, kPending, kFailing, kBehind, kLost };
inline constexpr std::array kSaveStateNames = {"off",     "saved",  "pending",
                                               "failing", "behind", "lost"};

// Thread-safe. Only Start and Stop block.
class Keeper {
 public:
  struct Options {
    uint64_t max_bytes = std::numeric_limits<uint64_t>::max();
    std::chrono::duration<double> checkpoint_period{10};
  };

  struct Standing {
    SaveState state;
    std::string detail{};
    std::optional<absl::Time> checkpoint{};
  };

  struct Report {
    std::array<uint64_t, kSaveStateNames.size()> names{};  // In each state.
    uint64_t file_bytes = 0;
    uint64_t room_bytes = 0;
    uint64_t unsaved_bytes = 0;
    double unsaved_seconds = 0;
    uint64_t written_bytes = 0;
    double write_seconds = 0;
    uint64_t failures = 0;
    double load_seconds = 0;
  };

  // It saves nothing until it is started. The store must outlive it.
  explicit Keeper(arrays::Store& store);
  ~Keeper();

  // One of these two may be called, before the server serves. The first loads the directory.
  absl::Status Start(Directory directory, const Options& options, const engine::Fleet& fleet,
                     guard::Guard& guard);
  void NoteNoDirectory(const absl::Status& cause) { no_directory_ = cause; }
  // Once no request runs and no name can be given: saves the rest. An error if any is left.
  absl::Status Stop();

  bool saves() const { return parts_ != nullptr; }
  // Calls `done`, perhaps at once, when a crash could no longer undo what has happened to the name.
  void WhenRecorded(const std::string& tenant, const std::string& name,
                    std::function<void(const absl::Status&)> done) const;
  // Makes an array that is behind sound again, and its parts.
  absl::Status Accept(const std::shared_ptr<arrays::Array>& array) const;

  // Of an array that has a name.
  Standing StandingOf(const std::shared_ptr<arrays::Array>& array) const;
  Report report() const;

 private:
  struct Parts;

  arrays::Store& store_;
  absl::Status no_directory_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace primd::state
