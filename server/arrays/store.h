#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/arrays/array.h"

namespace primd::arrays {

using Clock = std::chrono::steady_clock;

// How long an array lives after its last use. Without one, it lives until it is deleted.
using Lease = std::optional<Clock::duration>;

struct Handle {
  std::string address;
  std::string instance_id;
  uint64_t id = 0;
};

using Reference = std::variant<Handle, std::string>;  // Or a name.

struct Entry {
  std::shared_ptr<Array> array;
  std::string name;
  Lease lease;
};

// Who is told of an array. One that loses its name is deleted as soon as all who were told of it
// have let go, if they all gave a hold: a number from kLeastHold on. Else it has a lease.
using Hold = std::optional<uint64_t>;
inline constexpr Hold kOnlyLooks = 0;

enum class IfTaken : uint8_t { kFail, kReplace, kReturnExisting };

absl::Status CheckName(const char* field, const std::string& name);

// Keeps names beyond the process. The Store calls it with its lock held, so it may not block.
class NameKeeper {
 public:
  virtual ~NameKeeper() = default;

  // An entry without an array says that the name is gone.
  virtual void Note(const std::string& tenant, const Entry& entry) = 0;
  // A lost array, if the name was kept and its record could not be read. Only once for each.
  virtual std::shared_ptr<Array> TakeUnreadable(const std::string& tenant,
                                                const std::string& name) = 0;
};

// Which arrays exist, whose they are, what they are called and when they expire. Thread-safe.
// Finding an array counts as a use, and so does a request's hold on it.
class Store {
 public:
  struct Options {
    std::string instance_id;
    size_t devices = 1;
    std::function<Clock::time_point()> now = Clock::now;
    Clock::duration longest_gap = Clock::duration::max();  // Between sweeps.
  };

  explicit Store(Options options) : options_(std::move(options)) {}

  // Where clients reach this server. Set it before the first array is added.
  void Advertise(std::string address);
  const std::string& address() const { return *address_; }
  Handle HandleOf(const Array& array) const;
  const std::string& instance_id() const { return options_.instance_id; }

  // These three come before the first array is added. The keeper must outlive the last call.
  void KeepNamesWith(NameKeeper& keeper) { keeper_ = &keeper; }
  void Restore(const std::string& tenant, Entry entry);
  void SkipIdsUpTo(uint64_t id) { last_id_ = std::max(last_id_, id); }

  void Add(const std::string& tenant, std::shared_ptr<Array> array, Clock::duration lease);
  // A lost array is found only by one who only looks.
  absl::StatusOr<Entry> Find(const std::string& tenant, const Reference& reference,
                             Hold hold = kOnlyLooks);
  // The same for a use of its contents, and so an error if it is lost or behind.
  absl::StatusOr<std::shared_ptr<Array>> FindUsable(const std::string& tenant,
                                                    const Reference& reference);
  // From now on it is letting go of `hold` that deletes the array unless it is named.
  absl::StatusOr<Entry> TakeOver(const std::string& tenant, const Reference& reference,
                                 uint64_t hold);
  std::vector<std::shared_ptr<Array>> AllNamed() const;
  // Up to `most` arrays with ids above `after`, in order.
  std::vector<Entry> List(const std::string& tenant, const std::string& name_prefix, uint64_t after,
                          size_t most);
  // Returns the array that has the name afterwards.
  absl::StatusOr<Entry> Name(const std::string& tenant, const Reference& reference,
                             const std::string& name, IfTaken if_taken, Lease lease,
                             Hold hold = {});
  // The server is to stop. Unless names are kept, that also stops naming.
  void NoteStopping();
  bool stopping() const { return stopping_; }
  // From now on, to give a name fails with DRAINING, since it would be lost.
  void StopNaming();
  bool naming() const { return naming_; }
  // Returns the name that has gone with the array, or an empty one.
  absl::StatusOr<std::string> Delete(const std::string& tenant, const Reference& reference,
                                     bool unless_named);
  void LetGo(const std::string& tenant, uint64_t hold);

  // The device of the name's group, if that has an array.
  std::optional<size_t> DeviceOfGroup(const std::string& tenant, const std::string& name);
  // For a new group. Clients that start one at the same time thus agree.
  size_t FirstChoiceFor(const std::string& name) const;

  // Drops the arrays whose leases have run out. Someone must call it from time to time. After
  // a long gap it starts them all afresh instead, since no client could renew while the process
  // stood still.
  void Sweep();

 private:
  struct Record : Entry {
    Clock::time_point expiry{};
    std::set<uint64_t> holds{};
    uint64_t owner = 0;  // The hold that has taken it over, if any.
    bool has_other_holders = false;
    bool replaced = false;
  };
  struct Shelf {  // One tenant's.
    std::map<uint64_t, Record> records;
    std::map<std::string, Record*> names;
    std::map<uint64_t, Record*> holds;

    std::optional<size_t> GroupDevice(const std::string& name, const Record* ignored) const;
    void AddHold(Record& record, Hold hold);
    // These return the array, if they erase it, so that it can be freed without the lock.
    std::shared_ptr<Array> Erase(const Record& record);
    std::shared_ptr<Array> EraseIfUnreachable(const Record& record);
  };

  absl::StatusOr<Record*> Use(const std::string& tenant, Shelf& shelf, const Reference& reference);
  Record* HolderOf(const std::string& tenant, Shelf& shelf, const std::string& name);
  Record& Shelve(Shelf& shelf, Entry entry);
  const std::string& InstanceOf(const Array& array) const;
  void NoteGone(const std::string& tenant, const std::string& name);
  void Renew(Record& record);

  const Options options_;
  NameKeeper* keeper_ = nullptr;
  std::atomic<bool> naming_ = true;
  std::atomic<bool> stopping_ = false;
  std::list<std::string> addresses_{""};  // All that it has had, so that to read one takes no lock.
  std::atomic<const std::string*> address_ = &addresses_.back();
  mutable std::mutex mutex_;
  std::map<std::string, Shelf> shelves_;
  uint64_t last_id_ = 0;
  Clock::time_point last_sweep_ = options_.now();
  Clock::time_point next_expiry_ = Clock::time_point::max();  // None comes sooner.
};

}  // namespace primd::arrays
