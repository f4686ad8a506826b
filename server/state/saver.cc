#include "server/state/saver.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "server/state/descriptions.h"

namespace primd::state {
namespace {

// An array that keeps changing has the disk for at most one part in so many of the time.
constexpr int kPartOfTime = 4;
constexpr int kNiceness = 19;
constexpr std::chrono::minutes kReportPeriod(1);
// For a record's checksums and its trailer, and the file's last block.
constexpr uint64_t kSpareBytesPerChunk = sizeof(uint64_t);
constexpr uint64_t kSpareBytes = 64;

absl::Status Overtaken() { return absl::AbortedError("it changed while it was being saved"); }

// Runs `work` while the array exists, and no one writes to it.
absl::Status AtRest(const Inventory::Item& item,
                    absl::FunctionRef<absl::Status(const std::shared_ptr<arrays::Array>&)> work) {
  const std::shared_ptr<arrays::Array> array = item.array.lock();
  if (array == nullptr) return Overtaken();
  return array->gate.WithoutWriters([&] {
    return array->damaged ? absl::DataLossError("a write to it stopped part of the way")
                          : work(array);
  });
}

}  // namespace

Saver::Saver(Site site)
    : site_(std::move(site)), thread_([this] {
        setpriority(PRIO_PROCESS, 0, kNiceness);  // On Linux, of this thread and those it starts.
        Run();
      }) {}

absl::Status Saver::Finish() {
  if (!thread_.joinable()) return absl::OkStatus();
  site_.inventory.Finish();
  thread_.join();
  site_.inventory.BeginLastRound();
  Run();  // Not on that thread, which would starve on a busy node.
  return site_.directory.arrays().Sync();
}

uint64_t Saver::Room(bool urgent) const {
  const uint64_t used = std::min(site_.max_bytes, site_.inventory.file_bytes());
  return std::min(site_.max_bytes - used, site_.directory.RoomForArrays(urgent));
}

void Saver::Run() {
  while (const std::optional<Item> item = site_.inventory.Next()) {
    const Clock::time_point start = Clock::now();
    absl::Status status =
        errors::UnlessOutOfMemory([&] { return item->names == 0 ? Remove(*item) : Save(*item); });
    if (absl::IsAborted(status)) status = absl::OkStatus();
    if (!status.ok()) Report(status);
    site_.inventory.Done(item->id, status, (kPartOfTime - 1) * (Clock::now() - start));
  }
}

void Saver::Report(const absl::Status& failure) {
  ++failures_;
  if (Clock::now() < quiet_until_) return;
  quiet_until_ = Clock::now() + kReportPeriod;
  spdlog::error("an array is not saved in {}: {}; primctl ls shows which",
                site_.directory.path().string(), std::string(failure.message()));
}

absl::Status Saver::Remove(const Item& item) {
  PRIMD_RETURN_IF_ERROR(site_.inventory.Unmark(std::array{item.id}));
  PRIMD_RETURN_IF_ERROR(site_.directory.arrays().Remove(ArrayFile(item.id)));
  site_.inventory.NoteCheckpoint(item.id, {});
  return absl::OkStatus();
}

absl::Status Saver::Save(const Item& item) {
  std::shared_ptr<arrays::Array> array = item.array.lock();
  if (array == nullptr || array->condition != arrays::Condition::kSound) return absl::OkStatus();
  // No one sees what importers write. So a shared array always counts as changed, and only its last
  // checkpoint gets a mark, for which it needs a version of its own.
  const bool is_shared = array->Whereabouts().second != nullptr;
  if (is_shared && site_.inventory.in_last_round()) ++array->version;
  const bool changed = is_shared || array->version != item.checkpoint.version;
  const bool is_accumulator = array->accumulator != nullptr;
  array.reset();  // So that to delete it frees its memory.
  if (changed) {
    absl::Status status = Write(item, /*from_copy=*/false);
    // Other arrays can wait for a quiet moment, but fills may go on for hours.
    if (absl::IsAborted(status) && is_accumulator) status = Write(item, /*from_copy=*/true);
    PRIMD_RETURN_IF_ERROR(status);
  }
  return MarkIfCurrent(item);
}

absl::StatusOr<Saver::Moment> Saver::Capture(const Item& item, bool on_device) const {
  Moment moment;
  PRIMD_RETURN_IF_ERROR(AtRest(item, [&](const auto& array) -> absl::Status {
    engine::Engine& engine = *site_.fleet.engines()[array->device];
    const uint64_t bytes = item.memory_bytes;
    moment = {RecordOf(*array, site_.instance_id), &engine.device()};
    if (bytes == 0 || (bytes > kChunkBytes && !on_device)) return absl::OkStatus();
    if (on_device) {
      PRIMD_ASSIGN_OR_RETURN(const tenants::Tenant* tenant, site_.guard.TenantCalled(item.tenant));
      if (engine.heap().bytes().FreeFor(*tenant) / 2 < bytes) {  // Requests come first.
        return absl::ResourceExhaustedError(
            "it is filled without a pause, and the device has too little room for a copy");
      }
      PRIMD_ASSIGN_OR_RETURN(moment.copy, engine.heap().Allocate(*tenant, bytes));
    } else {
      const auto on_host = std::make_shared<std::vector<std::byte>>(bytes);
      moment.copy = {on_host, on_host->data()};
    }
    return moment.device->Copy(array->memory.get(), moment.copy.get(), bytes);
  }));
  return moment;
}

absl::Status Saver::Write(const Item& item, bool from_copy) {
  PRIMD_ASSIGN_OR_RETURN(Moment moment, Capture(item, from_copy));
  format::Array& record = moment.record;
  const uint64_t bytes = item.memory_bytes;
  PRIMD_RETURN_IF_ERROR(MakeRoom(item, bytes + record.ByteSizeLong() + kSpareBytes +
                                           bytes / kChunkBytes * kSpareBytesPerChunk));
  const bool is_last = site_.inventory.in_last_round();
  const auto fetch = [&](uint64_t offset, std::span<std::byte> chunk) {
    if (!is_last && site_.inventory.finishing()) return Overtaken();
    if (moment.copy != nullptr)
      return moment.device->Copy(moment.copy.get() + offset, chunk.data(), chunk.size());
    return AtRest(item, [&](const auto& array) {
      if (array->version != record.version()) return Overtaken();
      return moment.device->Copy(array->memory.get() + offset, chunk.data(), chunk.size());
    });
  };
  Checkpoint checkpoint{.version = record.version(),
                        .time = absl::FromUnixMicros(record.time_microseconds())};
  const auto fill = [&](const File& draft) -> absl::Status {
    PRIMD_ASSIGN_OR_RETURN(const auto checksums, site_.porter.Write(draft, bytes, fetch));
    moment.copy.reset();
    record.mutable_checksums()->Add(checksums.begin(), checksums.end());
    PRIMD_ASSIGN_OR_RETURN(checkpoint.bytes, draft.Seal(bytes, record));
    return absl::OkStatus();
  };
  const Clock::time_point start = Clock::now();
  PRIMD_RETURN_IF_ERROR(site_.directory.arrays().Replace(ArrayFile(item.id), fill));
  site_.inventory.NoteCheckpoint(item.id, checkpoint);
  written_bytes_ += checkpoint.bytes;
  write_seconds_ += engine::Seconds(Clock::now() - start).count();
  return absl::OkStatus();
}

absl::Status Saver::MakeRoom(const Item& item, uint64_t bytes) {
  const bool is_last = site_.inventory.in_last_round();
  const uint64_t room = Room(/*urgent=*/is_last || item.checkpoint.bytes != 0);
  if (bytes <= room) return absl::OkStatus();
  // There is no next try, and the old checkpoint would only be behind.
  if (is_last && room != 0 && bytes <= room + item.checkpoint.bytes) return Remove(item);
  const bool is_limited = site_.inventory.file_bytes() + bytes > site_.max_bytes;
  return absl::ResourceExhaustedError(
      absl::StrCat("it needs ", bytes, " bytes, and ",
                   is_limited ? "--max-state-bytes leaves " : "the disk can spare ", room));
}

// Either way the checkpoint is then on the disk. A mark that got there first would count for
// nothing, since it names a version.
absl::Status Saver::MarkIfCurrent(const Item& item) const {
  bool is_current = false;
  PRIMD_RETURN_IF_ERROR(AtRest(item, [&](const auto& array) {
    const std::optional<Item> now = site_.inventory.Find(item.id);
    is_current = now && array->version == now->checkpoint.version &&
                 (array->sharing == nullptr || site_.inventory.in_last_round());
    if (!is_current) return absl::OkStatus();
    absl::Status status = site_.inventory.Mark(item.id);
    site_.recorder.Lock(array);
    return status;
  }));
  return is_current ? absl::OkStatus() : site_.directory.arrays().Sync();
}

}  // namespace primd::state
