#include "server/state/restore.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "base/text.h"

namespace primd::state {
namespace {

using arrays::Array;
using arrays::Condition;

absl::StatusOr<format::Name> ReadName(const Folder& folder, const std::string& file) {
  format::Name record;
  PRIMD_ASSIGN_OR_RETURN(const File opened, folder.Read(file));
  PRIMD_RETURN_IF_ERROR(opened.ReadRecord(record).status());
  if (!record.ids().empty() && file == NameFile(record.tenant(), record.name())) return record;
  return absl::DataLossError("it is another name's");
}

absl::StatusOr<NameRecords> ReadNames(const Directory& directory) {
  const Folder& folder = directory.names();
  NameRecords records;
  std::map<uint64_t, std::string> files;  // By the id of the array that has the name.
  PRIMD_ASSIGN_OR_RETURN(const auto listing, folder.List());
  for (const auto& [file, bytes] : listing) {
    if (file.size() != NameFile("", "").size()) continue;  // It is not ours.
    absl::StatusOr<format::Name> record = ReadName(folder, file);
    if (!record.ok()) {
      const std::string path = directory.path() / "names" / file;
      const std::string cause(record.status().message());
      // To go on would remove its checkpoints, though the trouble may pass.
      if (!absl::IsDataLoss(record.status()))
        return absl::UnavailableError(absl::StrCat(path, ": ", cause, "; mend or remove it"));
      spdlog::error(
          "the name in {} is lost: {}; replace or delete the name or, if no one knows it, remove "
          "that file and restart",
          path, cause);
      records.unreadable.insert(file);
      continue;
    }
    const format::Name& name = records.read[file] = *std::move(record);
    const auto [other, is_only] = files.try_emplace(*name.ids().rbegin(), file);
    if (is_only) continue;
    const bool is_newer = name.sequence() > records.read[other->second].sequence();
    const std::string former = is_newer ? std::exchange(other->second, file) : file;
    records.read.erase(former);
    PRIMD_RETURN_IF_ERROR(folder.Remove(former));
  }
  PRIMD_RETURN_IF_ERROR(folder.Sync());
  return records;
}

std::string BehindMessage(const std::string& name, absl::Time checkpoint) {
  return absl::StrCat(
      Quoted(name), " is behind: the daemon ended without saving it, and it lacks any write after ",
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", checkpoint, absl::UTCTimeZone()),
      "; accept that checkpoint and write again what followed it, or replace or delete the name");
}

class Loader {
 public:
  Loader(const Folder& folder, const engine::Fleet& fleet, guard::Guard& guard, Porter& porter,
         Inventory& inventory)
      : folder_(folder), fleet_(fleet), guard_(guard), porter_(porter), inventory_(inventory) {}

  absl::Status ListFiles() {
    PRIMD_ASSIGN_OR_RETURN(const auto listing, folder_.List());
    for (const auto& [file, bytes] : listing) {
      uint64_t id = 0;
      if (absl::SimpleAtoi(file.substr(0, file.find('.')), &id)) files_[id][file] = bytes;
    }
    return absl::OkStatus();
  }

  // The array that has the name, or one that stands for it.
  std::shared_ptr<Array> Load(const format::Name& name) {
    const size_t device = name.outline().device() % fleet_.engines().size();
    const absl::Status status = errors::UnlessOutOfMemory([&] { return LoadParts(name, device); });
    std::shared_ptr<Array> array = status.ok() ? loaded_[*name.ids().rbegin()] : Lost(name, status);
    for (const uint64_t id : name.ids()) {
      inventory_.NoteCheckpoint(id, CheckpointOf(id));
      inventory_.Keep(id, status.ok() ? loaded_[id] : nullptr, name.tenant());
      if (files_[id].contains(WrittenFile(id))) inventory_.NoteWritten(id);
    }
    if (!status.ok()) return array;
    for (const uint64_t id : name.ids()) {
      if (checkpoints_[id].marked) continue;
      array->condition = Condition::kBehind;
      array->restored->trouble = BehindMessage(name.name(), checkpoints_[id].time);
    }
    return array;
  }

  // Such as those of a name that was deleted just before a crash.
  absl::Status RemoveUnneeded() {
    for (const auto& [id, files] : files_) {
      const bool needed = inventory_.Find(id).has_value();
      const std::string mark = MarkFile(id, CheckpointOf(id).version);
      for (const auto& [file, bytes] : files) {
        // Any mark may be that of a checkpoint which could not be read this time.
        const bool counts = file == ArrayFile(id) || file == WrittenFile(id) || file == mark;
        if (needed && (counts || !checkpoints_.contains(id))) continue;
        PRIMD_RETURN_IF_ERROR(folder_.Remove(file));
      }
    }
    return folder_.Sync();
  }

  ArraysById TakeLoaded() { return std::move(loaded_); }

 private:
  absl::Status LoadParts(const format::Name& name, size_t device) {
    PRIMD_ASSIGN_OR_RETURN(const tenants::Tenant* tenant, guard_.TenantCalled(name.tenant()));
    for (const uint64_t id : name.ids()) {
      if (!loaded_.contains(id)) PRIMD_RETURN_IF_ERROR(LoadPart(id, *tenant, device));
    }
    const Array& array = *loaded_[*name.ids().rbegin()];
    if (array.restored->instance_id == name.outline().instance_id()) return absl::OkStatus();
    return absl::DataLossError("its file is another array's");
  }

  absl::Status LoadPart(uint64_t id, const tenants::Tenant& tenant, size_t device) {
    if (!files_[id].contains(ArrayFile(id)))
      return absl::NotFoundError("the daemon ended before it was saved");
    PRIMD_ASSIGN_OR_RETURN(const File file, folder_.Read(ArrayFile(id)));
    format::Array record;
    PRIMD_ASSIGN_OR_RETURN(const uint64_t bytes, file.ReadRecord(record));
    checkpoints_[id] = {record.version(), files_[id][ArrayFile(id)],
                        absl::FromUnixMicros(record.time_microseconds()),
                        files_[id].contains(MarkFile(id, record.version()))};
    engine::Engine& engine = *fleet_.engines()[device];
    PRIMD_ASSIGN_OR_RETURN(auto array, ArrayOf(record, loaded_, tenant, engine.heap()));
    if (record.id() != id || bytes != array->MemoryBytes())
      return absl::DataLossError("its file is another array's");
    const auto deliver = [&](uint64_t offset, std::span<std::byte> chunk) {
      return engine.device().Copy(chunk.data(), array->memory.get() + offset, chunk.size());
    };
    const std::span checksums(record.checksums().data(), record.checksums().size());
    PRIMD_RETURN_IF_ERROR(porter_.Read(file, bytes, checksums, deliver));
    if (!checkpoints_[id].marked) {
      array->condition = Condition::kBehind;
      // No version that a client has seen may come again, with other contents.
      array->version = std::max<uint64_t>(record.version() + 1, absl::ToUnixMicros(absl::Now()));
    }
    loaded_[id] = std::move(array);
    return absl::OkStatus();
  }

  std::shared_ptr<Array> Lost(const format::Name& name, const absl::Status& cause) {
    for (const uint64_t id : std::views::reverse(name.ids())) {
      const std::optional<Inventory::Item> item = inventory_.Find(id);
      if (!item || item->array.expired()) loaded_.erase(id);
    }
    std::shared_ptr<Array> lost =
        LostArray(name.outline(), name.outline().device() % fleet_.engines().size(), name.name(),
                  LossOf(name, cause),
                  absl::IsResourceExhausted(cause)
                      ? absl::StrCat("the device has no room for its ", BytesOf(name),
                                     " bytes; a daemon with a larger quota would load it")
                      : std::string(cause.message()));
    lost->id = *name.ids().rbegin();
    return lost;
  }

  arrays::Loss LossOf(const format::Name& name, const absl::Status& cause) {
    if (!absl::IsNotFound(cause) && !absl::IsDataLoss(cause)) return arrays::Loss::kForNow;
    const uint64_t id = *name.ids().rbegin();
    const bool written = name.written() || files_[id].contains(WrittenFile(id));
    return written ? arrays::Loss::kOfWrites : arrays::Loss::kOfUpload;
  }

  uint64_t BytesOf(const format::Name& name) {
    uint64_t bytes = 0;
    for (const uint64_t id : name.ids()) bytes += CheckpointOf(id).bytes;
    return bytes;
  }

  Checkpoint CheckpointOf(uint64_t id) {
    if (checkpoints_.contains(id)) return checkpoints_[id];
    // Even an empty file has to be removed some day.
    const auto file = files_[id].find(ArrayFile(id));
    return {.bytes = file == files_[id].end() ? 0 : std::max<uint64_t>(file->second, 1)};
  }

  const Folder& folder_;
  const engine::Fleet& fleet_;
  guard::Guard& guard_;
  Porter& porter_;
  Inventory& inventory_;
  std::map<uint64_t, std::map<std::string, uint64_t>> files_;  // Of each array, with their sizes.
  std::map<uint64_t, Checkpoint> checkpoints_;                 // Whose records have been read.
  ArraysById loaded_;
};

}  // namespace

absl::StatusOr<Restoration> Restore(const Directory& directory, const engine::Fleet& fleet,
                                    guard::Guard& guard, Porter& porter, arrays::Store& store,
                                    Inventory& inventory) {
  PRIMD_ASSIGN_OR_RETURN(NameRecords records, ReadNames(directory));
  Loader loader(directory.arrays(), fleet, guard, porter, inventory);
  PRIMD_RETURN_IF_ERROR(loader.ListFiles());
  // What tenants held together fits together, though one by one they might not be let to take it.
  const bool several = guard.roster().SetSeveral(false);
  for (auto& [file, name] : records.read) {
    arrays::Entry entry{loader.Load(name), name.name(), std::nullopt};
    PRIMD_RETURN_IF_ERROR(fleet.health());
    if (name.lease_nanoseconds() != 0)
      entry.lease = std::chrono::nanoseconds(name.lease_nanoseconds());
    if (const absl::Status usable = entry.array->CheckUsable(); !usable.ok())
      spdlog::error("of the tenant {}: {}", Quoted(name.tenant()), std::string(usable.message()));
    // With fewer devices it has moved, and may come to share parts with its new neighbours.
    if (entry.array->condition != Condition::kLost &&
        entry.array->device != name.outline().device()) {
      name.mutable_outline()->set_device(entry.array->device);
      records.changed.push_back(file);
    }
    store.SkipIdsUpTo(std::ranges::max(name.ids()));
    store.Restore(name.tenant(), std::move(entry));
  }
  guard.roster().SetSeveral(several);
  PRIMD_RETURN_IF_ERROR(loader.RemoveUnneeded());
  return Restoration{std::move(records), loader.TakeLoaded()};
}

}  // namespace primd::state
