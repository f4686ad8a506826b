#include "server/state/recorder.h"

#include <algorithm>
#include <chrono>

#include "base/status_macros.h"
#include "server/errors/error.h"
#include "server/state/descriptions.h"

namespace primd::state {
namespace {

constexpr std::chrono::seconds kRetryPause(1);

uint64_t NamedId(const format::Name& record) { return *record.ids().rbegin(); }

absl::Status Unwritable(const char* consequence, const absl::Status& cause) {
  if (cause.ok()) return cause;
  return errors::Error(errors::Reason::kStateUnwritable,
                       "the daemon's state directory cannot be changed (", cause.message(),
                       "), so ", consequence);
}

}  // namespace

Recorder::Recorder(const Directory& directory, Inventory& inventory, std::string instance_id,
                   NameRecords records)
    : directory_(directory),
      inventory_(inventory),
      instance_id_(std::move(instance_id)),
      records_(std::move(records.read)),
      outdated_(std::move(records.changed)),
      unreadable_(std::move(records.unreadable)) {
  for (const auto& [file, record] : records_) {
    files_[NamedId(record)] = file;
    sequence_ = std::max(sequence_, record.sequence());
  }
  thread_ = std::jthread(std::bind_front(&Recorder::Run, this));
}

void Recorder::Note(const std::string& tenant, const arrays::Entry& entry) {
  {
    const std::scoped_lock lock(mutex_);
    work_.changes.emplace_back(tenant, entry);
    changed_.notify_one();
  }
  // Others can find it by its name from now on, and must not hear of a write before that is safe.
  if (entry.array != nullptr) Lock(entry.array);
}

std::shared_ptr<arrays::Array> Recorder::TakeUnreadable(const std::string& tenant,
                                                        const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (unreadable_.empty() || unreadable_.erase(NameFile(tenant, name)) == 0) return nullptr;
  return LostArray({}, 0, name, arrays::Loss::kOfWrites,
                   "its record is damaged, or was never written");
}

size_t Recorder::unreadable_names() const {
  const std::scoped_lock lock(mutex_);
  return unreadable_.size();
}

void Recorder::WhenRecorded(const std::string& tenant, const std::string& name, Done done) {
  const std::scoped_lock lock(mutex_);
  work_.waiters.emplace_back(name.empty() ? "" : NameFile(tenant, name), std::move(done));
  changed_.notify_one();
}

void Recorder::Lock(const std::shared_ptr<arrays::Array>& array) {
  array->gate.Lock([this, weak = std::weak_ptr(array)] {
    const std::shared_ptr<arrays::Array> wanted = weak.lock();
    if (wanted == nullptr) return;
    const uint64_t locks = wanted->gate.locks();
    const std::scoped_lock lock(mutex_);
    work_.knocks.emplace_back(wanted, locks);
    changed_.notify_one();
  });
}

void Recorder::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait_for(lock, stop, kRetryPause, [this] { return !work_.empty(); }) ||
         !stop.stop_requested()) {
    Work work = std::exchange(work_, {});
    lock.unlock();
    Do(std::move(work));
    lock.lock();
  }
}

void Recorder::Do(Work work) {
  for (const auto& [tenant, entry] : std::exchange(work.changes, {})) Apply(tenant, entry);
  std::vector<uint64_t> to_be_written;
  const auto retry_now = [this](const std::string& file) {
    if (file.empty()) next_retry_ = {};
    if (failures_.contains(file)) outdated_.push_back(file);
  };
  for (const auto& [array, locks] : work.knocks) {
    to_be_written.push_back(array->id);
    if (files_.contains(array->id)) retry_now(files_[array->id]);
  }
  for (const auto& [file, done] : work.waiters) retry_now(file);
  const bool retrying = Clock::now() >= next_retry_;
  if (retrying) outdated_.insert(outdated_.end(), to_retry_.begin(), to_retry_.end());
  Flush();
  if (retrying) next_retry_ = Clock::now() + kRetryPause;

  const absl::Status unmarked = inventory_.Unmark(to_be_written);
  for (const auto& [array, locks] : std::exchange(work.knocks, {})) {
    absl::Status status = unmarked;
    if (files_.contains(array->id)) status.Update(FailureOf(files_[array->id]));
    status.ok() ? array->gate.Unlock(locks)
                : array->gate.Refuse(Unwritable(
                      "the write is refused, since a restart would undo it in silence", status));
  }
  for (const auto& [file, done] : work.waiters)
    done(Unwritable("the change is made, but a restart may undo it", FailureOf(file)));
}

absl::Status Recorder::FailureOf(const std::string& file) const {
  const auto found = file.empty() ? failures_.begin() : failures_.find(file);
  return found == failures_.end() ? absl::OkStatus() : found->second;
}

void Recorder::Apply(const std::string& tenant, const arrays::Entry& entry) {
  const std::string file = NameFile(tenant, entry.name);
  const int64_t lease = std::chrono::nanoseconds(entry.lease.value_or(Clock::duration())).count();
  if (const auto old = records_.find(file); old != records_.end()) {
    const uint64_t id = NamedId(old->second);
    const auto own = files_.find(id);
    const bool is_its_name = own != files_.end() && own->second == file;
    const bool stays = entry.array != nullptr && entry.array->id == id;
    if (is_its_name && stays && old->second.lease_nanoseconds() == lease) return;
    if (is_its_name && !stays) {
      files_.erase(own);
      unrecorded_.erase(id);
    }
    std::ranges::copy(old->second.ids(), std::back_inserter(dropped_[file]));
    records_.erase(old);
  }
  outdated_.push_back(file);
  if (entry.array == nullptr) return;

  format::Name& record = records_[file];
  record.set_tenant(tenant);
  record.set_name(entry.name);
  record.set_sequence(++sequence_);
  record.set_lease_nanoseconds(lease);
  record.set_written((entry.array->accumulator != nullptr && entry.array->version > 1) ||
                     entry.array->Whereabouts().second != nullptr);
  *record.mutable_outline() = OutlineOf(*entry.array, instance_id_);
  for (const std::shared_ptr<arrays::Array>& part : PartsOf(entry.array)) {
    inventory_.Keep(part->id, part, tenant);
    record.add_ids(part->id);
  }
  if (files_.insert_or_assign(entry.array->id, file).second) unrecorded_.insert(entry.array->id);
}

void Recorder::Flush() {
  const std::vector<std::string> files = std::exchange(outdated_, {});
  // An array that is renamed must have its new name before it loses the old.
  for (const bool writing : {true, false}) {
    std::map<std::string, absl::Status> outcomes;
    for (const std::string& file : files) {
      if (records_.contains(file) != writing || outcomes.contains(file)) continue;
      to_retry_.erase(file);
      outcomes[file] = writing ? Write(file, records_[file]) : Remove(file);
    }
    const absl::Status synced = outcomes.empty() ? absl::OkStatus() : directory_.names().Sync();
    for (auto& [file, status] : outcomes) {
      status.Update(synced);
      if (status.ok()) {
        failures_.erase(file);
        for (const uint64_t id : dropped_[file]) inventory_.Release(id);
        dropped_.erase(file);
      } else {
        failures_[file] = status;
        to_retry_.insert(file);
        if (writing) inventory_.NoteNameRecorded(NamedId(records_[file]), status);
      }
    }
  }
}

// On a full disk a new array's name gets an empty file, which says that it is lost. One that the
// disk has already keeps what is there.
absl::Status Recorder::Write(const std::string& file, const format::Name& record) {
  const Folder& folder = directory_.names();
  const auto seal = [&](const File& draft) { return draft.Seal(0, record).status(); };
  absl::Status status = directory_.HasRoomForName()
                            ? folder.Replace(file, seal)
                            : absl::ResourceExhaustedError("the disk is nearly full");
  inventory_.NoteNameRecorded(NamedId(record), status);
  if (status.ok()) unrecorded_.erase(NamedId(record));
  if (!unrecorded_.contains(NamedId(record))) return status;
  to_retry_.insert(file);
  return folder.MakeEmpty(file);
}

absl::Status Recorder::Remove(const std::string& file) {
  for (const uint64_t id : dropped_[file]) {
    if (files_.contains(id)) PRIMD_RETURN_IF_ERROR(FailureOf(files_[id]));
  }
  return directory_.names().Remove(file);
}

}  // namespace primd::state
