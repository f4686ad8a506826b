#include "server/state/recorder.h"

#include <algorithm>
#include <chrono>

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
  return LostArray({}, 0, name, /*written=*/true, "its record is damaged, or was never written");
}

size_t Recorder::unreadable_names() const {
  const std::scoped_lock lock(mutex_);
  return unreadable_.size();
}

void Recorder::WhenRecorded(const std::string& tenant, const std::string& name, Done done) {
  const std::scoped_lock lock(mutex_);
  work_.waiters.emplace_back(NameFile(tenant, name), std::move(done));
  changed_.notify_one();
}

void Recorder::Lock(const std::shared_ptr<arrays::Array>& array) {
  array->gate.Lock([this, weak = std::weak_ptr(array)] {
    const std::shared_ptr<arrays::Array> wanted = weak.lock();  // Its writer holds it.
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
  std::vector<uint64_t> released;
  for (const auto& [tenant, entry] : std::exchange(work.changes, {}))
    std::ranges::copy(Apply(tenant, entry), std::back_inserter(released));
  std::vector<uint64_t> to_be_written;
  for (const auto& [array, locks] : work.knocks) {
    NoteWritten(*array);
    to_be_written.push_back(array->id);
  }
  Failures failures = Flush();
  for (const uint64_t id : released) inventory_.Release(id);

  const absl::Status unmarked = inventory_.Unmark(to_be_written);
  for (const auto& [array, locks] : std::exchange(work.knocks, {})) {
    absl::Status status = unmarked;
    if (files_.contains(array->id)) status.Update(failures[files_[array->id]]);
    status.ok() ? array->gate.Unlock(locks)
                : array->gate.Refuse(Unwritable(
                      "the write is refused, since a restart would undo it in silence", status));
  }
  for (const auto& [file, done] : work.waiters)
    done(Unwritable("the change is made, but a restart may undo it", failures[file]));
}

std::vector<uint64_t> Recorder::Apply(const std::string& tenant, const arrays::Entry& entry) {
  const std::string& file = outdated_.emplace_back(NameFile(tenant, entry.name));
  format::Name record;
  if (entry.array != nullptr) {
    record.set_tenant(tenant);
    record.set_name(entry.name);
    record.set_sequence(++sequence_);
    if (entry.lease) record.set_lease_nanoseconds(std::chrono::nanoseconds(*entry.lease).count());
    *record.mutable_outline() = OutlineOf(*entry.array, instance_id_);
    const auto former = files_.find(entry.array->id);
    record.set_written(former != files_.end() && records_.at(former->second).written());
    for (const std::shared_ptr<arrays::Array>& part : PartsOf(entry.array)) {
      inventory_.Keep(part->id, part, tenant);
      record.add_ids(part->id);
    }
  }
  std::vector<uint64_t> released;
  if (const auto old = records_.extract(file)) {
    released.assign(old.mapped().ids().begin(), old.mapped().ids().end());
    const auto own = files_.find(released.back());
    if (own != files_.end() && own->second == file) files_.erase(own);
  }
  if (entry.array != nullptr) {
    files_[entry.array->id] = file;
    records_[file] = std::move(record);
  }
  return released;
}

void Recorder::NoteWritten(const arrays::Array& array) {
  const auto file = files_.find(array.id);
  if (file == files_.end() || records_.at(file->second).written()) return;
  records_.at(file->second).set_written(true);
  outdated_.push_back(file->second);
}

// Returns the files that may mislead after a crash. Those stay outdated, and so do the empty ones.
Recorder::Failures Recorder::Flush() {
  const Folder& folder = directory_.names();
  const std::vector<std::string> files = std::exchange(outdated_, {});
  Failures failures;
  const auto sync = [&] {
    const absl::Status synced = failures.empty() ? absl::OkStatus() : folder.Sync();
    for (auto& [file, status] : failures) status.Update(synced);
  };
  for (const std::string& file : files) {
    if (records_.contains(file) && !failures.contains(file))
      failures[file] = Write(file, records_[file]);
  }
  sync();  // An array that is renamed must have its new name before it loses the old.
  const size_t written = failures.size();
  for (const std::string& file : files) {
    if (!records_.contains(file)) failures[file] = folder.Remove(file);
  }
  if (failures.size() != written) sync();
  for (const auto& [file, status] : failures) {
    if (status.ok()) continue;
    outdated_.push_back(file);
    if (records_.contains(file)) inventory_.NoteNameRecorded(NamedId(records_[file]), status);
  }
  return failures;
}

// On a full disk it leaves an empty file, which says that the name is lost.
absl::Status Recorder::Write(const std::string& file, const format::Name& record) {
  const Folder& folder = directory_.names();
  const auto seal = [&](const File& draft) { return draft.Seal(0, record).status(); };
  absl::Status status = directory_.HasRoomForName()
                            ? folder.Replace(file, seal)
                            : absl::ResourceExhaustedError("the disk is nearly full");
  inventory_.NoteNameRecorded(NamedId(record), status);
  if (status.ok()) return status;
  outdated_.push_back(file);
  return folder.MakeEmpty(file);
}

}  // namespace primd::state
