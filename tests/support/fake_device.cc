#include "tests/support/fake_device.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/status_macros.h"
#include "server/device/batch_layout.h"

namespace primd::test {
namespace {

using kernels::Access;
using plan::Delivery;

constexpr uint64_t kShortBytes = 16 << 10;

class FakeLane final : public engine::Lane {
 public:
  FakeLane(FakeDevice::Trailing& trailing, const FakeDevice::Script& script,
           std::unique_ptr<engine::Lane> real)
      : trailing_(trailing), script_(script), real_(std::move(real)) {}

  absl::StatusOr<engine::StageTimes> Run(engine::Batch batch) override {
    PRIMD_RETURN_IF_ERROR(script_(batch));
    // As on a GPU, host buffers are read late, all at once, and written back at the end.
    const device::BatchLayout layout(batch, kShortBytes);
    std::vector<std::byte> slab(layout.in_slab_bytes(), std::byte{'?'});
    layout.PackSlab(slab);
    std::vector<std::byte> arena(layout.size(), std::byte{'?'});
    layout.Pack(0, std::span(arena).first(layout.in_end()));
    std::ranges::fill(std::span(arena).first(layout.zeros_end()).subspan(layout.in_end()),
                      std::byte{0});
    for (const auto& [offset, host, access] : layout.shared()) {
      if (access != Access::kWrite) std::ranges::copy(host, &arena[offset]);
    }
    for (size_t member = 0; member < batch.size(); ++member) {
      plan::LaunchList list = *batch[member];
      for (size_t position = 0; position < list.size(); ++position) {
        for (size_t buffer = 0; buffer < plan::kMaxBuffers; ++buffer) {
          list[position].buffers[buffer].data =
              layout.AddressOf(arena.data(), slab.data(), member, position, buffer);
        }
      }
      PRIMD_RETURN_IF_ERROR(real_->Run(std::array{&std::as_const(list)}).status());
    }
    layout.Unpack(layout.out_begin(), std::span(arena).subspan(layout.out_begin()));
    layout.UnpackSlab(slab);
    Deliver(batch, layout, arena);
    return engine::StageTimes{};
  }

 private:
  // Writes to shared memory arrive as late as they may.
  void Deliver(engine::Batch batch, const device::BatchLayout& layout,
               std::span<const std::byte> arena) {
    const auto has = [](Delivery delivery) {
      return [delivery](const plan::LaunchList* list) {
        return std::ranges::count(*list, delivery, &plan::Launch::delivery) != 0;
      };
    };
    const bool ends_series = std::ranges::any_of(batch, has(Delivery::kLast));
    const bool trails = !ends_series && std::ranges::all_of(batch, has(Delivery::kTrailing));
    const std::scoped_lock lock(trailing_.mutex);
    for (const auto& [offset, host, access] : layout.shared()) {
      if (access == Access::kRead) continue;
      const std::span bytes = arena.subspan(offset, host.size());
      if (trails) {
        trailing_.writes.emplace_back(host.data(), std::vector(bytes.begin(), bytes.end()));
      } else {
        std::ranges::copy(bytes, host.begin());
      }
    }
    if (!ends_series) return;
    for (const auto& [to, bytes] : std::exchange(trailing_.writes, {}))
      std::ranges::copy(bytes, to);
  }

  FakeDevice::Trailing& trailing_;
  const FakeDevice::Script& script_;
  const std::unique_ptr<engine::Lane> real_;
};

}  // namespace

FakeDevice::FakeDevice() : script_([this](engine::Batch batch) { return Hold(batch.size()); }) {}

absl::StatusOr<arrays::Memory> FakeDevice::Allocate(uint64_t bytes) {
  PRIMD_ASSIGN_OR_RETURN(arrays::Memory memory, cpu_->Allocate(bytes));
  std::memset(memory.get(), '?', bytes);
  return memory;
}

absl::StatusOr<std::unique_ptr<engine::Lane>> FakeDevice::NewLane(uint64_t slab_bytes) {
  PRIMD_ASSIGN_OR_RETURN(auto real, cpu_->NewLane(slab_bytes));
  return std::make_unique<FakeLane>(trailing_, script_, std::move(real));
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
