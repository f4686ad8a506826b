#include "server/state/inventory.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status_macros.h"

namespace primd::state {

void Inventory::Keep(uint64_t id, const std::shared_ptr<arrays::Array>& array,
                     const std::string& tenant) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[id];
  entry.id = id;
  entry.tenant = tenant;
  ++entry.names;
  if (array == nullptr) return;
  entry.array = array;
  entry.memory_bytes = array->MemoryBytes();
  if (!entry.checkpoint.marked && array->condition == arrays::Condition::kSound)
    NoteUnsaved(entry, {});
}

void Inventory::Release(uint64_t id) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(id);
  if (--entry.names == 0) Schedule(entry, {});
}

std::optional<Inventory::Item> Inventory::Find(uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? std::nullopt : std::optional<Item>(found->second);
}

uint64_t Inventory::file_bytes() const {
  const std::scoped_lock lock(mutex_);
  return file_bytes_;
}

Inventory::Totals Inventory::totals() const {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  Totals totals;
  for (const auto& [id, entry] : entries_) {
    if (entry.names == 0 || !entry.unsaved_since) continue;
    totals.unsaved_bytes += entry.memory_bytes;
    totals.longest_unsaved = std::max(totals.longest_unsaved, now - *entry.unsaved_since);
  }
  return totals;
}

void Inventory::NoteCheckpoint(uint64_t id, const Checkpoint& checkpoint) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[id];
  file_bytes_ += checkpoint.bytes - entry.checkpoint.bytes;
  entry.checkpoint = checkpoint;
  if (entry.unsaved_since && checkpoint.version != 0)
    entry.unsaved_since = Clock::now() - absl::ToChronoNanoseconds(absl::Now() - checkpoint.time);
}

void Inventory::NoteNameRecorded(uint64_t id, const absl::Status& outcome) {
  const std::scoped_lock lock(mutex_);
  entries_.at(id).name_failure = outcome;
}

void Inventory::NoteAccepted(uint64_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found != entries_.end() && !found->second.checkpoint.marked) NoteUnsaved(found->second, {});
}

void Inventory::NoteWritten(uint64_t id) {
  const std::scoped_lock lock(mutex_);
  entries_[id].written = true;
}

absl::Status Inventory::Mark(uint64_t id) {
  const std::scoped_lock one_at_a_time(marking_);
  std::unique_lock lock(mutex_);
  Entry& entry = entries_.at(id);
  const std::string file = MarkFile(id, entry.checkpoint.version);
  lock.unlock();
  absl::Status status = folder_.MakeEmpty(file);
  if (status.ok() && !in_last_round()) status = folder_.Sync();
  lock.lock();
  entry.checkpoint.marked = true;
  entry.failure = status;
  if (status.ok()) entry.unsaved_since.reset();
  return status;
}

absl::Status Inventory::Unmark(std::span<const uint64_t> ids) {
  if (ids.empty()) return absl::OkStatus();
  const std::scoped_lock one_at_a_time(marking_);
  std::vector<Item> changed;
  for (const uint64_t id : ids) {
    const std::optional<Item> item = Find(id);
    if (!item) continue;
    const bool is_needed = item->names != 0;
    if (item->written != is_needed) {
      PRIMD_RETURN_IF_ERROR(is_needed ? folder_.MakeEmpty(WrittenFile(id))
                                      : folder_.Remove(WrittenFile(id)));
    }
    if (item->checkpoint.marked)
      PRIMD_RETURN_IF_ERROR(folder_.Remove(MarkFile(id, item->checkpoint.version)));
    if (item->written != is_needed || item->checkpoint.marked) changed.push_back(*item);
  }
  if (!changed.empty()) PRIMD_RETURN_IF_ERROR(folder_.Sync());
  const std::scoped_lock lock(mutex_);
  for (const Item& item : changed) {
    Entry& entry = entries_.at(item.id);
    entry.written = item.names != 0;
    if (std::exchange(entry.checkpoint.marked, false)) NoteUnsaved(entry, period_);
  }
  return absl::OkStatus();
}

std::optional<Inventory::Item> Inventory::Next() {
  std::unique_lock lock(mutex_);
  while (!finishing_ && (agenda_.empty() || std::get<0>(*agenda_.begin()) > Clock::now())) {
    changed_.wait_until(lock, agenda_.empty() ? Clock::now() + period_
                                              : Clock::time_point(get<0>(*agenda_.begin())));
  }
  if (agenda_.empty() || (finishing_ && !in_last_round_)) return std::nullopt;
  Entry& entry = entries_.at(std::get<2>(agenda_.extract(agenda_.begin()).value()));
  entry.turn.reset();
  return entry;
}

void Inventory::Done(uint64_t id, const absl::Status& outcome, Clock::duration pause) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(id);
  entry.failure = outcome;
  if (entry.names == 0 && entry.checkpoint.bytes == 0 && !entry.checkpoint.marked &&
      !entry.written) {
    if (entry.turn) agenda_.erase(*entry.turn);
    entries_.erase(id);
  } else if (!in_last_round_ && (entry.unsaved_since || !outcome.ok())) {
    Schedule(entry, Clock::now() + std::max(period_, pause));
  }
}

void Inventory::Finish() {
  const std::scoped_lock lock(mutex_);
  finishing_ = true;
  changed_.notify_all();
}

bool Inventory::finishing() const {
  const std::scoped_lock lock(mutex_);
  return finishing_;
}

void Inventory::BeginLastRound() {
  const std::scoped_lock lock(mutex_);
  in_last_round_ = true;
  for (auto& [id, entry] : entries_) {
    if (entry.turn) Schedule(entry, {});
  }
}

bool Inventory::in_last_round() const {
  const std::scoped_lock lock(mutex_);
  return in_last_round_;
}

// It is never put off.
void Inventory::Schedule(Entry& entry, Clock::time_point due) {
  if (entry.turn) {
    due = std::min(due, std::get<0>(*entry.turn));
    agenda_.erase(*entry.turn);
  }
  agenda_.insert(entry.turn.emplace(due, entry.names == 0 ? 0 : entry.memory_bytes, entry.id));
  changed_.notify_all();
}

void Inventory::NoteUnsaved(Entry& entry, Clock::duration delay) {
  if (!entry.unsaved_since) entry.unsaved_since = Clock::now();
  Schedule(entry, Clock::now() + delay);
}

}  // namespace primd::state
