#include "tests/conformance/conformance.h"

#include "server/device/devices.h"
#include "tests/support/gpu.h"

namespace primd::test {
namespace {

// Small, so that many tests pass through it in several windows.
constexpr uint64_t kSlabBytes = 1 << 20;

}  // namespace

void Conformance::SetUp() {
  auto device = GetParam() == "cpu" ? device::OpenCpu() : device::OpenCuda(0);
  if (absl::IsNotFound(device.status())) {
    SkipWithoutGpu(std::string(device.status().message()));
    return;
  }
  device_ = ValueOf(std::move(device));
  lane_ = NewLane();
}

std::unique_ptr<engine::Lane> Conformance::NewLane() const {
  return ValueOf(device_->NewLane(kSlabBytes));
}

std::vector<plan::Outputs> Conformance::RunOn(engine::Lane& lane,
                                              std::span<const plan::Plan> plans) {
  std::vector<plan::Outputs> outputs(plans.size());
  std::vector<engine::Task> tasks(plans.size());
  for (size_t i = 0; i < plans.size(); ++i) tasks[i] = {&plans[i].step, &outputs[i]};
  ValueOf(lane.Run(tasks));
  return outputs;
}

}  // namespace primd::test
