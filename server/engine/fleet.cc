#include "server/engine/fleet.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace primd::engine {

std::vector<std::string> Fleet::IdsOf(const std::vector<Device*>& devices) {
  std::map<std::string, int> listings;
  std::vector<std::string> ids;
  for (const Device* device : devices) {
    const std::string& id = device->info().id;
    const int listing = ++listings[id];
    ids.push_back(listing == 1 ? id : absl::StrCat(id, "#", listing));
  }
  return ids;
}

absl::StatusOr<std::unique_ptr<Fleet>> Fleet::Create(const std::vector<Device*>& devices,
                                                     const Options& options) {
  const Engine::Options& each = options.engine;
  if (devices.empty() || each.lanes == 0 || each.batch.jobs == 0 || each.batch.bytes == 0) {
    return absl::InvalidArgumentError("a fleet needs a device, a lane, and room in a batch");
  }
  std::unique_ptr<Fleet> fleet(new Fleet(options));
  const std::vector<std::string> ids = IdsOf(devices);
  for (size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& info = devices[index]->info();
    const auto listings =
        std::ranges::count(devices, info.id, [](auto* other) { return other->info().id; });
    const uint64_t free = info.free_bytes.value_or(info.memory_bytes);
    const uint64_t share = std::min(info.memory_bytes / 5 * 4, free / 10 * 9) / listings;
    const Engine::Assignment assignment{
        index,
        ids[index],
        {options.max_arrays, options.max_array_bytes.value_or(share),
         options.max_tenant_array_bytes}};
    fleet->engines_.push_back(
        std::make_unique<Engine>(*devices[index], assignment, fleet->admission_, each));
    PRIMD_RETURN_IF_ERROR(fleet->engines_.back()->StartLanes());
  }
  return fleet;
}

void Fleet::Submit(std::span<Job* const> jobs, Submitter submitter) {
  // The process is about to end, and would take another device's work along.
  if (const absl::Status failure = health(); !failure.ok()) {
    for (Job* job : jobs) job->Finish(failure);
    return;
  }
  const size_t idlest = std::ranges::min_element(engines_, {}, &Engine::active) - engines_.begin();
  const auto device_of = [&](const Job* job) { return DeviceFor(job->plan()).value_or(idlest); };
  while (!jobs.empty()) {
    const size_t device = device_of(jobs.front());
    const auto other =
        std::ranges::find_if(jobs.subspan(1), [&](Job* job) { return device_of(job) != device; });
    engines_[device]->Submit({jobs.begin(), other}, submitter);
    jobs = {other, jobs.end()};
  }
}

std::optional<size_t> Fleet::DeviceFor(const plan::Plan& plan) const {
  const std::optional<uint64_t> needed = plan.new_array_bytes();
  if (plan.device() || !needed || engines_.size() == 1) return plan.device();
  const auto room = [&](const auto& engine) {
    return engine->heap().bytes().FreeFor(plan.tenant());
  };
  for (size_t step = 0; step < engines_.size(); ++step) {
    const size_t device = (plan.first_choice() + step) % engines_.size();
    if (room(engines_[device]) >= std::max<uint64_t>(*needed, 1)) return device;
  }
  return std::ranges::max_element(engines_, {}, room) - engines_.begin();
}

void Fleet::Drain() {
  for (const auto& engine : engines_) engine->Close();
  for (const auto& engine : engines_) engine->Drain();
}

absl::Status Fleet::health() const {
  for (const auto& engine : engines_) PRIMD_RETURN_IF_ERROR(engine->health());
  return absl::OkStatus();
}

}  // namespace primd::engine
