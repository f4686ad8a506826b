#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/arrays/array.h"
#include "server/state/directory.h"

namespace primd::state {

using Clock = std::chrono::steady_clock;

// An array's file.
struct Checkpoint {
  uint64_t version = 0;  // 0 if there is none.
  uint64_t bytes = 0;
  absl::Time time{};
  bool marked = false;  // Whether its mark may exist.
};

// The arrays that names need, what the disk has of each, and which needs work next. It makes and
// removes their marks, and keeps none of them alive. Thread-safe.
class Inventory {
 public:
  struct Item {
    uint64_t id = 0;
    std::weak_ptr<arrays::Array> array{};  // Empty if it is lost.
    uint64_t memory_bytes = 0;
    std::string tenant{};
    size_t names = 0;  // That need it.
    Checkpoint checkpoint{};
    bool written = false;         // Whether it has the file that says so.
    absl::Status failure{};       // Of the last try to save it.
    absl::Status name_failure{};  // Of the last try to record its own name.
    std::optional<Clock::time_point> unsaved_since{};
  };

  struct Totals {
    uint64_t unsaved_bytes = 0;
    Clock::duration longest_unsaved{};
  };

  // An array that has changed is due after a `period`.
  Inventory(const Folder& folder, Clock::duration period) : folder_(folder), period_(period) {}

  // One name more needs it, or one fewer. The array may be null.
  void Keep(uint64_t id, const std::shared_ptr<arrays::Array>& array, const std::string& tenant);
  void Release(uint64_t id);
  std::optional<Item> Find(uint64_t id) const;
  uint64_t file_bytes() const;
  Totals totals() const;

  void NoteCheckpoint(uint64_t id, const Checkpoint& checkpoint);
  void NoteNameRecorded(uint64_t id, const absl::Status& outcome);
  void NoteAccepted(uint64_t id);
  void NoteWritten(uint64_t id);

  // Says on the disk that its checkpoint is current. Its gate must then be locked, even after an
  // error, before any writer can enter.
  absl::Status Mark(uint64_t id);
  // Takes that back, for arrays that are about to be written or, if no name needs them, removed.
  absl::Status Unmark(std::span<const uint64_t> ids);

  // Waits for an item that is due to be saved, or that no name needs. Done must follow. After
  // Finish, nothing comes until the last round.
  std::optional<Item> Next();
  // One that still needs work is due again after a period, or after the `pause` if that is longer.
  void Done(uint64_t id, const absl::Status& outcome, Clock::duration pause);
  void Finish();
  bool finishing() const;
  // Each item that needs work comes once more, the smallest first. Marks are no longer synced.
  void BeginLastRound();
  bool in_last_round() const;

 private:
  using Turn = std::tuple<Clock::time_point, uint64_t, uint64_t>;  // Then the bytes, and the id.
  struct Entry : Item {
    std::optional<Turn> turn{};
  };

  // These need `mutex_`.
  void Schedule(Entry& entry, Clock::time_point due);
  void NoteUnsaved(Entry& entry, Clock::duration delay);

  const Folder& folder_;
  const Clock::duration period_;
  std::mutex marking_;  // Held while a mark and what is known of it differ.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint64_t, Entry> entries_;
  std::set<Turn> agenda_;
  uint64_t file_bytes_ = 0;
  bool finishing_ = false;
  bool in_last_round_ = false;
};

}  // namespace primd::state
