#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include "server/engine/fleet.h"
#include "server/guard/guard.h"
#include "server/state/directory.h"
#include "server/state/inventory.h"
#include "server/state/porter.h"
#include "server/state/recorder.h"

namespace primd::state {

// On a thread of its own, it writes the checkpoints that are due, and removes those that no name
// needs. It takes no lane, and keeps a writer waiting for one chunk at a time.
class Saver {
 public:
  struct Site {
    const engine::Fleet& fleet;
    guard::Guard& guard;
    const Directory& directory;
    Inventory& inventory;
    Recorder& recorder;
    Porter& porter;
    std::string instance_id;
    uint64_t max_bytes;  // Of all checkpoints.
  };

  explicit Saver(Site site);
  ~Saver() { Finish().IgnoreError(); }

  // Tries once more to save all that is not saved, on the caller's thread.
  absl::Status Finish();

  // What checkpoints may still take. Those that are `urgent` may use more of the disk.
  uint64_t Room(bool urgent) const;
  uint64_t written_bytes() const { return written_bytes_; }
  double write_seconds() const { return write_seconds_; }
  uint64_t failures() const { return failures_; }

 private:
  using Item = Inventory::Item;

  // An array's record, and a way to the memory that goes with it.
  struct Moment {
    format::Array record;
    engine::Device* device = nullptr;
    arrays::Memory copy{};  // If null, the array must not change.
  };

  void Run();
  absl::Status Remove(const Item& item);
  absl::Status Save(const Item& item);
  // These two fail with ABORTED if the array is deleted, or changes under them.
  absl::StatusOr<Moment> Capture(const Item& item, bool on_device) const;
  absl::Status Write(const Item& item, bool from_copy);
  absl::Status MakeRoom(const Item& item, uint64_t bytes);
  absl::Status MarkIfCurrent(const Item& item) const;
  void Report(const absl::Status& failure);

  const Site site_;
  std::atomic<uint64_t> written_bytes_ = 0;
  std::atomic<double> write_seconds_ = 0;
  std::atomic<uint64_t> failures_ = 0;
  Clock::time_point quiet_until_;
  std::thread thread_;
};

}  // namespace primd::state
