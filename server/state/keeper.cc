#include "server/state/keeper.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>
#include <utility>

#include "base/status_macros.h"
#include "server/state/restore.h"
#include "server/state/saver.h"

namespace primd::state {

struct Keeper::Parts {
  Parts(Directory opened, const Options& options, const engine::Fleet& fleet)
      : directory(std::move(opened)),
        inventory(directory.arrays(),
                  std::chrono::ceil<Clock::duration>(options.checkpoint_period)),
        porter(fleet) {}

  const Directory directory;
  Inventory inventory;
  Porter porter;
  std::unique_ptr<Recorder> recorder;
  std::unique_ptr<Saver> saver;
  engine::Seconds load_time{};
};

Keeper::Keeper(arrays::Store& store) : store_(store) {}
Keeper::~Keeper() = default;

absl::Status Keeper::Start(Directory directory, const Options& options, const engine::Fleet& fleet,
                           guard::Guard& guard) {
  const Clock::time_point start = Clock::now();
  auto parts = std::make_unique<Parts>(std::move(directory), options, fleet);
  PRIMD_ASSIGN_OR_RETURN(Restoration restored, Restore(parts->directory, fleet, guard,
                                                       parts->porter, store_, parts->inventory));
  parts->load_time = Clock::now() - start;
  spdlog::info("keeping named arrays in {}, which had {} names and {} bytes, read in {:.3f} s",
               parts->directory.path().string(), restored.records.read.size(),
               parts->inventory.file_bytes(), parts->load_time.count());
  parts->recorder = std::make_unique<Recorder>(parts->directory, parts->inventory,
                                               store_.instance_id(), std::move(restored.records));
  for (const auto& [id, array] : restored.arrays) parts->recorder->Lock(array);
  store_.KeepNamesWith(*parts->recorder);
  parts->saver = std::make_unique<Saver>(
      Saver::Site{fleet, guard, parts->directory, parts->inventory, *parts->recorder, parts->porter,
                  store_.instance_id(), options.max_bytes});
  parts_ = std::move(parts);
  return absl::OkStatus();
}

absl::Status Keeper::Stop() {
  if (!saves()) return absl::OkStatus();
  const auto await_recorder = [this] {
    const auto done = std::make_shared<std::promise<absl::Status>>();
    WhenRecorded("", "", [done](const absl::Status& outcome) { done->set_value(outcome); });
    return done->get_future().get();
  };
  await_recorder().IgnoreError();
  const Clock::time_point start = Clock::now();
  spdlog::info("saving {} bytes", parts_->inventory.totals().unsaved_bytes);
  PRIMD_RETURN_IF_ERROR(parts_->saver->Finish());
  const absl::Status recorded = await_recorder();  // Names that had no room may have some now.

  size_t unsaved = 0;
  std::string cause;
  for (const std::shared_ptr<arrays::Array>& array : store_.AllNamed()) {
    Standing standing = StandingOf(array);
    if (standing.state != SaveState::kFailing && standing.state != SaveState::kPending) continue;
    ++unsaved;
    if (!standing.detail.empty()) cause = "; for one, " + standing.detail;
  }
  if (unsaved != 0) {
    return absl::DataLossError(
        absl::StrCat(unsaved, " named arrays are not saved, and will be lost or behind", cause));
  }
  PRIMD_RETURN_IF_ERROR(recorded);
  spdlog::info("saved in {:.3f} s", engine::Seconds(Clock::now() - start).count());
  return absl::OkStatus();
}

void Keeper::WhenRecorded(const std::string& tenant, const std::string& name,
                          std::function<void(const absl::Status&)> done) const {
  saves() ? parts_->recorder->WhenRecorded(tenant, name, std::move(done)) : done(absl::OkStatus());
}

absl::Status Keeper::Accept(const std::shared_ptr<arrays::Array>& array) const {
  if (array->condition != arrays::Condition::kBehind) return array->CheckUsable();
  const std::vector parts = PartsOf(array);
  // A column that has a name of its own is its users' to accept.
  for (const std::shared_ptr<arrays::Array>& named : store_.AllNamed()) {
    if (named != array && named->condition == arrays::Condition::kBehind &&
        std::ranges::count(parts, named) != 0) {
      return named->CheckUsable();
    }
  }
  for (const std::shared_ptr<arrays::Array>& part : parts) {
    part->condition = arrays::Condition::kSound;
    parts_->inventory.NoteAccepted(part->id);
  }
  return absl::OkStatus();
}

Keeper::Standing Keeper::StandingOf(const std::shared_ptr<arrays::Array>& array) const {
  if (!no_directory_.ok()) return {SaveState::kFailing, std::string(no_directory_.message())};
  if (!saves()) return {SaveState::kOff};
  const arrays::Condition condition = array->condition;
  if (condition == arrays::Condition::kLost) return {SaveState::kLost, array->restored->trouble};

  Standing standing{SaveState::kSaved};
  absl::Status failure;
  absl::Time latest = absl::InfinitePast();
  bool has_checkpoint = true;
  for (const std::shared_ptr<arrays::Array>& part : PartsOf(array)) {
    const Inventory::Item item = parts_->inventory.Find(part->id).value_or(Inventory::Item());
    if (!item.checkpoint.marked) standing.state = SaveState::kPending;
    has_checkpoint &= item.checkpoint.version != 0;
    latest = std::max(latest, item.checkpoint.time);
    failure.Update(item.failure);
    if (part == array) failure.Update(item.name_failure);
  }
  if (has_checkpoint) standing.checkpoint = latest;
  if (condition == arrays::Condition::kBehind)
    return {SaveState::kBehind, array->restored->trouble, standing.checkpoint};
  if (failure.ok()) return standing;
  return {SaveState::kFailing, std::string(failure.message()), standing.checkpoint};
}

Keeper::Report Keeper::report() const {
  Report report;
  for (const std::shared_ptr<arrays::Array>& array : store_.AllNamed())
    ++report.names[static_cast<size_t>(StandingOf(array).state)];
  if (!saves()) return report;
  const Inventory::Totals totals = parts_->inventory.totals();
  const Saver& saver = *parts_->saver;
  report.names[static_cast<size_t>(SaveState::kLost)] += parts_->recorder->unreadable_names();
  return {.names = report.names,
          .file_bytes = parts_->inventory.file_bytes(),
          .room_bytes = saver.Room(/*urgent=*/false),
          .unsaved_bytes = totals.unsaved_bytes,
          .unsaved_seconds = engine::Seconds(totals.longest_unsaved).count(),
          .written_bytes = saver.written_bytes(),
          .write_seconds = saver.write_seconds(),
          .failures = saver.failures(),
          .load_seconds = parts_->load_time.count()};
}

}  // namespace primd::state
