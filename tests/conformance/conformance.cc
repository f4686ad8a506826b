#include "tests/conformance/conformance.h"

#include <hwy/targets.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>

#include "base/rounding.h"
#include "server/device/devices.h"
#include "server/ops/transfer/transfer.h"
#include "tests/support/fake_device.h"
#include "tests/support/gpu.h"

namespace primd::test {
namespace {

// Small, so that many tests pass through it in several windows.
constexpr uint64_t kSlabBytes = 1 << 20;
constexpr uint64_t kRegionBytes = 16 << 20;
constexpr std::byte kGuard{0xC3};

std::shared_ptr<arrays::SharedRegion> NewRegion(engine::Device& device, uint64_t bytes) {
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  auto region = std::make_shared<arrays::SharedRegion>();
  region->bytes = {static_cast<std::byte*>(address), bytes};
  region->mapping.reset(address, [bytes](void* start) { munmap(start, bytes); });
  region->pins.push_back(ValueOf(device.Pin(region->bytes)));
  return region;
}

}  // namespace

void Conformance::SetUp() {
  // Highway's lower bits are the wider sets.
  if (const char* widest = std::getenv("PRIMD_TEST_VECTORS"))
    hwy::DisableTargets(std::string_view(widest) == "Avx2" ? HWY_AVX2 - 1 : 2 * HWY_AVX2 - 1);
  auto device = GetParam() == "cuda" ? device::OpenCuda(0) : device::OpenCpu();
  if (GetParam() == "fake")
    device = std::make_unique<FakeDevice>([](engine::Batch) { return absl::OkStatus(); });
  if (absl::IsNotFound(device.status())) {
    SkipWithoutGpu(std::string(device.status().message()));
    return;
  }
  device_ = ValueOf(std::move(device));
  heap_ = std::make_unique<arrays::Heap>(
      0, arrays::Heap::Limits{1 << 20, uint64_t{1} << 34},
      [this](uint64_t bytes) { return device_->Allocate(bytes); },
      std::bind_front(&engine::Device::AllocateShared, &*device_));
  lane_ = NewLane();
}

void Conformance::TearDown() {
  for (const std::span guard : guards_) ASSERT_THAT(guard, testing::Each(kGuard));
}

std::unique_ptr<engine::Lane> Conformance::NewLane() const {
  return ValueOf(device_->NewLane(kSlabBytes));
}

void Conformance::RunOn(engine::Lane& lane, std::span<const std::unique_ptr<plan::Plan>> plans) {
  using Waiting = std::pair<plan::Plan*, const plan::LaunchList*>;
  std::map<std::vector<uint64_t>, std::vector<Waiting>> by_kernels;
  const auto enqueue = [&](plan::Plan& plan, const plan::LaunchList* list) {
    if (list == nullptr) return;
    std::vector<uint64_t> kernels(list->size());
    std::ranges::transform(*list, kernels.begin(), &plan::Launch::Kernel);
    for (const plan::Launch& launch : *list) moved_bytes_ += launch.MovedBytes();
    by_kernels[kernels].emplace_back(&plan, list);
  };
  for (const auto& plan : plans) {
    enqueue(*plan,
            ValueOf(plan->Start({*heap_, pace_, [](uint64_t) { return absl::OkStatus(); }})));
  }
  for (; !by_kernels.empty(); ++batches_) {
    const std::vector<Waiting> batch = std::move(by_kernels.extract(by_kernels.begin()).mapped());
    std::vector<const plan::LaunchList*> lists(batch.size());
    std::ranges::transform(batch, lists.begin(), &Waiting::second);
    const auto start = std::chrono::steady_clock::now();
    ValueOf(lane.Run(lists));
    const auto took = std::chrono::steady_clock::now() - start;
    after_batch_();
    for (const auto& [plan, list] : batch) enqueue(*plan, ValueOf(plan->Continue(took)));
  }
}

plan::Operand Conformance::Zeros(Type type, uint64_t count) {
  const auto making = NewPlan();
  const auto* create = ValueOf(making->Add<plan::Create>({type, {count}}));
  RunAlone(making);
  return ValueOf(plan::OperandFromSlice({"array"}, {create->results()[0]->value->array}));
}

plan::Operand Conformance::Resident(const plan::Operand& operand, uint64_t skew) {
  plan::Operand slice =
      SliceOf(Zeros(operand->type, operand->count() + skew), skew, operand->count());
  RunFused<plan::Transfer>({{operand, plan::Into{slice}}});
  slice.field = operand.field;
  slice->shape = operand->shape;
  return slice;
}

plan::Operand Conformance::Shared(const plan::Operand& operand) {
  const uint64_t guard = SizeOf(operand->type) * Between(random_, 1, 16);
  const uint64_t room = RoundUp(guard + operand->bytes() + guard, sizeof(uint64_t));
  if (regions_.empty() || room > regions_.back()->bytes.size() - region_used_) {
    regions_.push_back(NewRegion(*device_, std::max(room, kRegionBytes)));
    region_used_ = 0;
  }
  const uint64_t at = std::exchange(region_used_, region_used_ + room);
  const std::span bytes = regions_.back()->bytes.subspan(at, room);
  std::ranges::fill(bytes, kGuard);
  std::copy_n(operand->buffer.data, operand->bytes(), &bytes[guard]);
  guards_.insert(guards_.end(), {bytes.first(guard), bytes.subspan(guard + operand->bytes())});

  plan::Operand shared = ValueOf(plan::OperandFromShared(
      {operand.field}, {regions_.back(), operand->type, at + guard, operand->count()}));
  shared->shape = operand->shape;
  return shared;
}

plan::Operand Conformance::Anywhere(const plan::Operand& operand) {
  const uint64_t choice = random_() % 3;
  if (choice == 0) return operand;
  return choice == 1 ? Resident(operand) : Shared(operand);
}

plan::Operand Conformance::Repeated(const plan::Operand& block, uint64_t count) {
  plan::Operand all = Zeros(block->type, count);
  for (uint64_t at = 0; at < count; at += block->count()) {
    RunFused<plan::Transfer>({{block, plan::Into{SliceOf(all, at, block->count())}}});
  }
  return all;
}

std::string Conformance::Fetch(const plan::Operand& resident) {
  return RunFused<plan::Transfer>({{resident, plan::ToResponse{}}})[0][0];
}

void Conformance::Fetch(const plan::Operand& resident, std::span<const std::byte> into) {
  RunFused<plan::Transfer>(
      {{resident, plan::Into{ValueOf(plan::OperandFromBytes({"into", resident->type}, into))}}});
}

}  // namespace primd::test
