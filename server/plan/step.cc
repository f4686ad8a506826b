#include "server/plan/step.h"

#include "kernels/cpu/run.h"
#include "kernels/scan_math.h"

namespace primd::plan {

absl::InlinedVector<kernels::BufferUse, kMaxBuffers> Step::Uses() const {
  return std::visit(
      [](const auto& kernel) {
        const auto uses = kernel.Buffers();
        return absl::InlinedVector<kernels::BufferUse, kMaxBuffers>(uses.begin(), uses.end());
      },
      spec);
}

uint64_t Step::MovedBytes() const {
  return std::visit([](const auto& kernel) { return kernel.MovedBytes(); }, spec);
}

uint64_t Step::StagedBytes() const {
  const auto uses = Uses();
  uint64_t bytes = 0;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!buffers[i].on_device) bytes += kernels::RoundUp(uses[i].bytes, kBufferAlignment);
  }
  return bytes;
}

bool Step::IsSinglePass() const {
  const auto* scan = std::get_if<kernels::ScanSpec>(&spec);
  if (scan == nullptr) return std::holds_alternative<kernels::CopySpec>(spec);
  return !scan->Segmented() && !ConvertsFirst(scan->rule);
}

uint64_t Step::Kernel() const {
  return spec.index() << 32 | std::visit([](const auto& kernel) { return kernel.Kernel(); }, spec);
}

void Step::RunOnHost() const {
  std::visit(
      [this]<typename Kind>(const Kind& kernel) {
        kernels::Problem<Kind> problem{kernel, {}};
        for (size_t i = 0; i < Kind::kBufferCount; ++i) problem.buffers[i] = buffers[i].data;
        kernels::cpu::Run(problem);
      },
      spec);
}

}  // namespace primd::plan
