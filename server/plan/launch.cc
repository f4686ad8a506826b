#include "server/plan/launch.h"

#include "base/rounding.h"
#include "kernels/core/cpu/run.h"

namespace primd::plan {

uint64_t Launch::MovedBytes() const {
  return std::visit([](const auto& kernel) { return kernel.MovedBytes(); }, spec);
}

uint64_t Launch::Work() const {
  const auto* histogram = std::get_if<kernels::HistogramSpec>(&spec);
  return histogram != nullptr ? histogram->Items() * histogram->WorkPerItem() : MovedBytes();
}

uint64_t Launch::StagedBytes() const {
  uint64_t bytes = 0;
  ForEachOnHost([&](size_t, const kernels::BufferUse& use) {
    bytes += RoundUp(use.bytes, kBufferAlignment);
  });
  return bytes;
}

uint64_t Launch::Kernel() const {
  return spec.index() << 32 | std::visit([](const auto& kernel) { return kernel.Kernel(); }, spec);
}

void Launch::RunOnHost() const {
  std::visit(
      [this]<typename Kind>(const Kind& kernel) {
        kernels::Problem<Kind> problem{kernel, {}};
        for (size_t i = 0; i < Kind::kBufferCount; ++i) problem.buffers[i] = buffers[i].data;
        kernels::cpu::Run(problem);
      },
      spec);
}

}  // namespace primd::plan
