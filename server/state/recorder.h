// Writes down what must be on the disk before a client hears of it: that a name has changed, and
// that an array is about to be written, so that its checkpoint is no longer current.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "server/arrays/store.h"
#include "server/state/directory.h"
#include "server/state/inventory.h"
#include "state_format.pb.h"

namespace primd::state {

// The records in names/, by their files.
struct NameRecords {
  std::map<std::string, format::Name> read;
  std::set<std::string> unreadable;
  std::vector<std::string> changed;  // Since they were read.
};

// Thread-safe, and no method blocks. Its own thread does what has piled up, together.
class Recorder final : public arrays::NameKeeper {
 public:
  using Done = std::function<void(const absl::Status&)>;

  Recorder(const Directory& directory, Inventory& inventory, std::string instance_id,
           NameRecords records);

  void Note(const std::string& tenant, const arrays::Entry& entry) override;
  std::shared_ptr<arrays::Array> TakeUnreadable(const std::string& tenant,
                                                const std::string& name) override;
  size_t unreadable_names() const;

  // Calls `done` once a crash could no longer undo what has been noted of the name or, if that is
  // empty, of any.
  void WhenRecorded(const std::string& tenant, const std::string& name, Done done);
  // Has the array's next writer wait until its name is recorded, and it has no mark.
  void Lock(const std::shared_ptr<arrays::Array>& array);

 private:
  struct Work {
    bool empty() const { return changes.empty() && knocks.empty() && waiters.empty(); }

    std::vector<std::pair<std::string, arrays::Entry>> changes;  // With their tenants.
    // With how often each gate had been locked.
    std::vector<std::pair<std::shared_ptr<arrays::Array>, uint64_t>> knocks;
    std::vector<std::pair<std::string, Done>> waiters;  // With their files.
  };

  void Run(const std::stop_token& stop);
  void Do(Work work);
  void Apply(const std::string& tenant, const arrays::Entry& entry);
  void Flush();
  absl::Status Write(const std::string& file, const format::Name& record);
  absl::Status Remove(const std::string& file);
  absl::Status FailureOf(const std::string& file) const;

  const Directory& directory_;
  Inventory& inventory_;
  const std::string instance_id_;

  // The thread's own.
  std::map<std::string, format::Name> records_;
  std::map<uint64_t, std::string> files_;  // By the id of the array that has the name.
  std::set<uint64_t> unrecorded_;          // Of those, the ones that no file on the disk names.
  std::vector<std::string> outdated_;      // Files, in the order in which they became so.
  std::set<std::string> to_retry_;
  Clock::time_point next_retry_;
  std::map<std::string, absl::Status> failures_;  // Of the files that may mislead after a crash.
  // The arrays that each file may still name, though its record no longer does.
  std::map<std::string, std::vector<uint64_t>> dropped_;
  uint64_t sequence_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::set<std::string> unreadable_;
  Work work_;
  std::jthread thread_;
};

}  // namespace primd::state
