#include <unistd.h>

#include <cstddef>
#include <memory>
#include <string>
#include <thread>
#include <variant>

#include "absl/strings/str_cat.h"
#include "kernels/cpu/run.h"
#include "server/device/devices.h"
#include "server/engine/job.h"

namespace primd::device {
namespace {

// Kernels read the inputs where they are and write straight to the outputs, so nothing is staged.
template <typename Spec>
kernels::Problem<Spec> Bind(const Spec& spec, const engine::Task& task) {
  kernels::Problem<Spec> problem{spec, {}};
  const auto uses = spec.Buffers();
  for (size_t buffer = 0; buffer < uses.size(); ++buffer) {
    const std::span input = task.step->inputs[buffer].view();
    if (uses[buffer].access == kernels::Access::kRead) {
      problem.buffers[buffer] = const_cast<std::byte*>(input.data());
      continue;
    }
    std::string& output = (*task.outputs)[buffer];
    output.assign(reinterpret_cast<const char*>(input.data()), input.size());
    output.resize(uses[buffer].bytes);
    problem.buffers[buffer] = output.data();
  }
  return problem;
}

class CpuLane final : public engine::Lane {
 public:
  absl::StatusOr<engine::StageTimes> Run(std::span<const engine::Task> batch) override {
    const auto start = engine::Clock::now();
    for (const engine::Task& task : batch) {
      std::visit([&](const auto& spec) { kernels::cpu::Run(Bind(spec, task)); }, task.step->spec);
    }
    return engine::StageTimes{.kernel = engine::Clock::now() - start};
  }
};

class CpuDevice final : public engine::Device {
 public:
  const engine::DeviceInfo& info() const override { return info_; }
  engine::MemoryUse memory_use() const override { return {}; }

  absl::StatusOr<std::unique_ptr<engine::Lane>> NewLane(uint64_t /*slab_bytes*/) override {
    return std::make_unique<CpuLane>();
  }

 private:
  const engine::DeviceInfo info_{
      .id = "cpu",
      .name = absl::StrCat("CPU with ", std::thread::hardware_concurrency(), " threads"),
      .memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};
};

}  // namespace

std::unique_ptr<engine::Device> OpenCpu() { return std::make_unique<CpuDevice>(); }

}  // namespace primd::device
