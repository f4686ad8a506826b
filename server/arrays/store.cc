#include "server/arrays/store.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/contract.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "server/errors/error.h"

namespace primd::arrays {
namespace {

using errors::Error;
using errors::Reason;

constexpr size_t kMaxNameBytes = 255;
// Of one array. Clients that die never let go.
constexpr size_t kMostHolds = 256;

std::string GroupOf(const std::string& name) { return name.substr(0, name.find('/')); }

// Those who ask for whichever array has a name would take a new one for the one that was written.
bool GivesWay(const Array& holder, IfTaken if_taken) {
  if (if_taken == IfTaken::kReplace) return true;
  if (holder.condition != Condition::kLost || holder.restored->loss == Loss::kForNow) return false;
  return if_taken == IfTaken::kFail || holder.restored->loss == Loss::kOfUpload;
}

}  // namespace

absl::Status CheckName(const char* field, const std::string& name) {
  if (!name.empty() && name.size() <= kMaxNameBytes &&
      std::ranges::none_of(name, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return Error(Reason::kInvalidValue, field, " is ", Quoted(name), "; it must have 1 to ",
               kMaxNameBytes, " bytes, and no control characters");
}

void Store::Advertise(std::string address) {
  address_ = &addresses_.emplace_back(std::move(address));
}

void Store::NoteStopping() {
  stopping_ = true;
  if (keeper_ == nullptr) StopNaming();
}

void Store::StopNaming() {
  const std::scoped_lock lock(mutex_);
  naming_ = false;
}

Handle Store::HandleOf(const Array& array) const {
  return {address(), InstanceOf(array), array.id};
}

const std::string& Store::InstanceOf(const Array& array) const {
  return array.restored != nullptr ? array.restored->instance_id : options_.instance_id;
}

void Store::Restore(const std::string& tenant, Entry entry) {
  const std::scoped_lock lock(mutex_);
  Shelve(shelves_[tenant], std::move(entry));
}

Store::Record& Store::Shelve(Shelf& shelf, Entry entry) {
  const uint64_t id = entry.array->id;
  Record& record = shelf.records[id] = {std::move(entry)};
  record.has_other_holders = true;  // Those from before the restart.
  shelf.names[record.name] = &record;
  Renew(record);
  return record;
}

void Store::Add(const std::string& tenant, std::shared_ptr<Array> array, Clock::duration lease) {
  const std::scoped_lock lock(mutex_);
  array->id = ++last_id_;
  Renew(shelves_[tenant].records[last_id_] = {{std::move(array), "", lease}});
}

absl::StatusOr<Entry> Store::Find(const std::string& tenant, const Reference& reference,
                                  Hold hold) {
  const std::scoped_lock lock(mutex_);
  Shelf& shelf = shelves_[tenant];
  PRIMD_ASSIGN_OR_RETURN(Record* const record, Use(tenant, shelf, reference));
  if (hold != kOnlyLooks && record->array->condition == Condition::kLost)
    return record->array->CheckUsable();
  shelf.AddHold(*record, hold);
  return Entry(*record);
}

absl::StatusOr<std::shared_ptr<Array>> Store::FindUsable(const std::string& tenant,
                                                         const Reference& reference) {
  const std::scoped_lock lock(mutex_);
  PRIMD_ASSIGN_OR_RETURN(const Record* record, Use(tenant, shelves_[tenant], reference));
  PRIMD_RETURN_IF_ERROR(record->array->CheckUsable());
  return record->array;
}

absl::StatusOr<Entry> Store::TakeOver(const std::string& tenant, const Reference& reference,
                                      uint64_t hold) {
  const std::scoped_lock lock(mutex_);
  Shelf& shelf = shelves_[tenant];
  PRIMD_ASSIGN_OR_RETURN(Record* const record, Use(tenant, shelf, reference));
  PRIMD_RETURN_IF_ERROR(record->array->CheckUsable());
  if (shelf.holds.try_emplace(hold, record).first->second != record)
    return Error(Reason::kInvalidValue, "hold is ", hold, ", which holds another array");
  if (const uint64_t former = std::exchange(record->owner, hold); former != hold) {
    shelf.holds.erase(former);
    record->holds.erase(former);
  }
  record->holds.insert(hold);
  return Entry(*record);
}

std::vector<std::shared_ptr<Array>> Store::AllNamed() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Array>> named;
  for (const auto& [tenant, shelf] : shelves_) {
    for (const auto& [name, record] : shelf.names) named.push_back(record->array);
  }
  return named;
}

std::vector<Entry> Store::List(const std::string& tenant, const std::string& name_prefix,
                               uint64_t after, size_t most) {
  const std::scoped_lock lock(mutex_);
  const auto& records = shelves_[tenant].records;
  std::vector<Entry> entries;
  for (auto at = records.upper_bound(after); at != records.end() && entries.size() < most; ++at) {
    const Entry& entry = at->second;
    if (entry.name.starts_with(name_prefix)) entries.push_back(entry);
  }
  return entries;
}

absl::StatusOr<Entry> Store::Name(const std::string& tenant, const Reference& reference,
                                  const std::string& name, IfTaken if_taken, Lease lease,
                                  Hold hold) {
  PRIMD_RETURN_IF_ERROR(CheckName("name", name));
  std::shared_ptr<Array> freed_after_unlocking;
  const std::scoped_lock lock(mutex_);
  Shelf& shelf = shelves_[tenant];
  PRIMD_ASSIGN_OR_RETURN(Record* const record, Use(tenant, shelf, reference));
  PRIMD_RETURN_IF_ERROR(record->array->CheckUsable());
  Record* const holder = HolderOf(tenant, shelf, name);
  if (holder != nullptr && holder != record && !GivesWay(*holder->array, if_taken)) {
    if (holder->array->condition == Condition::kLost) return holder->array->CheckUsable();
    if (if_taken == IfTaken::kFail) {
      return Error(Reason::kNameTaken, "another array is called ", Quoted(name));
    }
    Renew(*holder);
    shelf.AddHold(*holder, hold);
    return Entry(*holder);
  }
  if (!naming_) {
    return Error(Reason::kDraining, "the server at ", address(),
                 " is shutting down, and gives no more names");
  }
  if (shelf.GroupDevice(name, holder).value_or(record->array->device) != record->array->device) {
    return Error(Reason::kOtherDevice, "the group ", Quoted(GroupOf(name)),
                 " lives on another device than the array; choose another group, or upload it "
                 "again for this name");
  }

  if (holder != nullptr && holder != record) {
    holder->replaced = true;
    holder->name.clear();
    holder->lease = holder->lease.value_or(kDefaultLease);
    Renew(*holder);
    freed_after_unlocking = holder->array->condition == Condition::kSound
                                ? shelf.EraseIfUnreachable(*holder)
                                : shelf.Erase(*holder);
  }
  const std::string former = std::exchange(record->name, name);
  shelf.names.erase(former);
  shelf.names[name] = record;
  record->lease = lease;
  record->replaced = false;
  shelf.AddHold(*record, hold);
  Renew(*record);
  if (keeper_ != nullptr) keeper_->Note(tenant, *record);
  if (former != name) NoteGone(tenant, former);
  return Entry(*record);
}

void Store::NoteGone(const std::string& tenant, const std::string& name) {
  if (keeper_ != nullptr && !name.empty()) keeper_->Note(tenant, {nullptr, name, {}});
}

absl::StatusOr<std::string> Store::Delete(const std::string& tenant, const Reference& reference,
                                          bool unless_named) {
  std::shared_ptr<Array> freed_after_unlocking;
  const std::scoped_lock lock(mutex_);
  Shelf& shelf = shelves_[tenant];
  PRIMD_ASSIGN_OR_RETURN(const Record* record, Use(tenant, shelf, reference));
  std::string name = record->name;
  if (unless_named && (!name.empty() || record->owner != 0)) return "";
  freed_after_unlocking = shelf.Erase(*record);
  NoteGone(tenant, name);
  return name;
}

void Store::LetGo(const std::string& tenant, uint64_t hold) {
  std::shared_ptr<Array> freed_after_unlocking;
  const std::scoped_lock lock(mutex_);
  Shelf& shelf = shelves_[tenant];
  if (const auto held = shelf.holds.extract(hold)) {
    Record& record = *held.mapped();
    record.holds.erase(hold);
    const bool deletes = hold == record.owner && record.name.empty() && !record.replaced;
    freed_after_unlocking = deletes ? shelf.Erase(record) : shelf.EraseIfUnreachable(record);
  }
}

std::optional<size_t> Store::DeviceOfGroup(const std::string& tenant, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return shelves_[tenant].GroupDevice(name, nullptr);
}

size_t Store::FirstChoiceFor(const std::string& name) const {
  return std::hash<std::string>()(GroupOf(name)) % options_.devices;
}

void Store::Sweep() {
  std::vector<std::shared_ptr<Array>> freed_after_unlocking;
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = options_.now();
  const bool stood_still = now - last_sweep_ > options_.longest_gap;
  last_sweep_ = now;
  if (now < next_expiry_ && !stood_still) return;
  next_expiry_ = Clock::time_point::max();
  for (auto& [tenant, shelf] : shelves_) {
    for (auto at = shelf.records.begin(); at != shelf.records.end();) {
      Record& record = (at++)->second;
      const bool in_use = now >= record.expiry && record.array.use_count() > 1;  // By a request.
      if (in_use || stood_still) Renew(record);
      if (now < record.expiry) {
        next_expiry_ = std::min(next_expiry_, record.expiry);
        continue;
      }
      NoteGone(tenant, record.name);
      freed_after_unlocking.push_back(shelf.Erase(record));
    }
  }
}

Store::Record* Store::HolderOf(const std::string& tenant, Shelf& shelf, const std::string& name) {
  if (const auto found = shelf.names.find(name); found != shelf.names.end()) return found->second;
  std::shared_ptr<Array> lost =
      keeper_ != nullptr ? keeper_->TakeUnreadable(tenant, name) : nullptr;
  if (lost == nullptr) return nullptr;
  lost->id = ++last_id_;
  lost->restored->instance_id = options_.instance_id;
  return &Shelve(shelf, {std::move(lost), name, {}});
}

absl::StatusOr<Store::Record*> Store::Use(const std::string& tenant, Shelf& shelf,
                                          const Reference& reference) {
  if (const auto* name = std::get_if<std::string>(&reference)) {
    Record* const holder = HolderOf(tenant, shelf, *name);
    if (holder == nullptr)
      return Error(Reason::kUnknownArray, "no array is called ", Quoted(*name));
    Renew(*holder);
    return holder;
  }
  const auto& handle = std::get<Handle>(reference);
  const auto found = shelf.records.find(handle.id);
  if (found != shelf.records.end() && InstanceOf(*found->second.array) == handle.instance_id) {
    Renew(found->second);
    return &found->second;
  }
  if (handle.instance_id == options_.instance_id) {
    return Error(Reason::kUnknownArray, "there is no array ", handle.id,
                 "; it was deleted, or its lease ran out");
  }
  if (!handle.address.empty() && handle.address != address()) {
    return Error(Reason::kOtherReplica, "array ", handle.id, " belongs to the server at ",
                 Quoted(handle.address), ", and this is ", address());
  }
  return Error(Reason::kLostArray, "array ", handle.id, " was lost when the server restarted",
               keeper_ != nullptr ? ", or deleted; only arrays that have a name are kept" : "");
}

void Store::Renew(Record& record) {
  record.expiry = record.lease ? options_.now() + *record.lease : Clock::time_point::max();
  next_expiry_ = std::min(next_expiry_, record.expiry);
}

std::optional<size_t> Store::Shelf::GroupDevice(const std::string& name,
                                                const Record* ignored) const {
  const std::string group = GroupOf(name);
  const auto counts = [&](const Record* record) {
    return record != ignored && record->array->condition != Condition::kLost;
  };
  if (const auto bare = names.find(group); bare != names.end() && counts(bare->second)) {
    return bare->second->array->device;
  }
  const std::string prefix = group + "/";
  for (auto at = names.lower_bound(prefix); at != names.end() && at->first.starts_with(prefix);
       ++at) {
    if (counts(at->second)) return at->second->array->device;
  }
  return std::nullopt;
}

void Store::Shelf::AddHold(Record& record, Hold hold) {
  if (hold == kOnlyLooks || record.has_other_holders) return;
  if (hold && record.holds.size() < kMostHolds &&
      holds.try_emplace(*hold, &record).first->second == &record) {
    record.holds.insert(*hold);
  } else {
    record.has_other_holders = true;
  }
}

std::shared_ptr<Array> Store::Shelf::Erase(const Record& record) {
  std::shared_ptr<Array> array = record.array;
  for (const uint64_t hold : record.holds) holds.erase(hold);
  names.erase(record.name);
  records.erase(array->id);
  return array;
}

std::shared_ptr<Array> Store::Shelf::EraseIfUnreachable(const Record& record) {
  const bool reachable = !record.replaced || record.has_other_holders || !record.holds.empty();
  return reachable ? nullptr : Erase(record);
}

}  // namespace primd::arrays
