#include "tests/support/fake_device.h"

#include "base/status_macros.h"

namespace primd::test {
namespace {

class FakeLane final : public engine::Lane {
 public:
  explicit FakeLane(const FakeDevice::Script& script) : script_(script) {}

  absl::StatusOr<engine::StageTimes> Run(std::span<const engine::Task> batch) override {
    PRIMD_RETURN_IF_ERROR(script_(batch));
    // Late, as on a GPU, so that an input which was freed too early is noticed.
    for (const auto& [step, outputs] : batch) {
      const std::span input = step->inputs[kernels::ScanSpec::kInput].view();
      (*outputs)[kernels::ScanSpec::kOutput].assign(reinterpret_cast<const char*>(input.data()),
                                                    input.size());
    }
    return engine::StageTimes{};
  }

 private:
  const FakeDevice::Script& script_;
};

}  // namespace

FakeDevice::FakeDevice()
    : script_([this](std::span<const engine::Task> batch) { return Hold(batch.size()); }) {}

absl::StatusOr<std::unique_ptr<engine::Lane>> FakeDevice::NewLane(uint64_t /*slab_bytes*/) {
  return std::make_unique<FakeLane>(script_);
}

absl::Status FakeDevice::Hold(size_t size) {
  std::unique_lock lock(mutex_);
  const HeldBatch& batch = batches_.emplace_back(HeldBatch{size, std::nullopt});
  changed_.notify_all();
  changed_.wait(lock, [&] { return released_all_ || batch.outcome; });
  return batch.outcome.value_or(absl::OkStatus());
}

size_t FakeDevice::AwaitBatch(size_t number) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return number < batches_.size(); });
  return batches_[number].size;
}

void FakeDevice::Release(size_t number, absl::Status outcome) {
  AwaitBatch(number);
  const std::scoped_lock lock(mutex_);
  batches_[number].outcome = std::move(outcome);
  changed_.notify_all();
}

void FakeDevice::ReleaseAll() {
  const std::scoped_lock lock(mutex_);
  released_all_ = true;
  changed_.notify_all();
}

size_t FakeDevice::batches_started() const {
  const std::scoped_lock lock(mutex_);
  return batches_.size();
}

}  // namespace primd::test
