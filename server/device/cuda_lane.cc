#include "server/device/cuda_lane.h"

#include <algorithm>
#include <chrono>
#include <variant>
#include <vector>

namespace primd::device {
namespace {

using kernels::gpu::Launcher;

// The pool keeps this many slabs' worth between batches, so that only the largest reach the driver.
constexpr uint64_t kRetainedSlabs = 16;

// Calls `body` with the step at `position` of every chain, as problems without addresses.
template <typename Body>
auto WithProblems(engine::Batch batch, size_t position, Body body) {
  const auto as = [&]<typename Spec>(const Spec&) {
    std::vector<kernels::Problem<Spec>> problems;
    problems.reserve(batch.size());
    for (const plan::Chain* chain : batch)
      problems.push_back({std::get<Spec>((*chain)[position].spec), {}});
    return body(problems);
  };
  return std::visit(as, (*batch.front())[position].spec);
}

}  // namespace

absl::StatusOr<std::unique_ptr<CudaLane>> CudaLane::Create(int ordinal, kernels::gpu::Capacity gpu,
                                                           uint64_t slab_bytes) {
  std::unique_ptr<CudaLane> lane(new CudaLane(ordinal, gpu));
  PRIMD_RETURN_IF_ERROR(lane->Open(slab_bytes));
  return lane;
}

absl::Status CudaLane::Open(uint64_t slab_bytes) {
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal_));
  PRIMD_RETURN_IF_ERROR(stream_.Open(ordinal_, kRetainedSlabs * slab_bytes));
  for (Event& mark : marks_) PRIMD_RETURN_IF_ERROR(Adopt(mark, cudaEventCreate));
  PRIMD_RETURN_IF_ERROR(
      Adopt(pinned_, [&](void** memory) { return cudaMallocHost(memory, slab_bytes); }));
  slab_ = {static_cast<std::byte*>(pinned_.get()), slab_bytes};
  // Fills the pool before the first request needs it.
  return stream_.Allocate(2 * slab_bytes).status();
}

absl::StatusOr<engine::StageTimes> CudaLane::Run(engine::Batch batch) {
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal_));
  absl::Status status = Execute(batch);
  if (!status.ok()) {
    // A transfer may still be reading the slab, which the next batch will overwrite.
    PRIMD_RETURN_IF_CUDA_FAILS(cudaStreamSynchronize(stream_.get()));
    return status;
  }
  engine::StageTimes times;
  PRIMD_ASSIGN_OR_RETURN(times.transfer_in, Between(kStarted, kSent));
  PRIMD_ASSIGN_OR_RETURN(times.kernel, Between(kSent, kComputed));
  PRIMD_ASSIGN_OR_RETURN(times.transfer_out, Between(kComputed, kFetched));
  return times;
}

absl::Status CudaLane::Execute(engine::Batch batch) {
  const BatchLayout layout(batch);
  const size_t launches = batch.front()->size();
  size_t scratch_bytes = 0;  // The launches take turns with it.
  for (size_t position = 0; position < launches; ++position) {
    WithProblems(batch, position,
                 [&]<typename Spec>(std::vector<kernels::Problem<Spec>>& problems) {
                   scratch_bytes = std::max(scratch_bytes, Launcher<Spec>::ScratchBytes(problems));
                 });
  }
  const uint64_t scratch_at = kernels::RoundUp(layout.size(), kernels::gpu::kScratchAlignment);
  PRIMD_ASSIGN_OR_RETURN(const PoolMemory memory, stream_.Allocate(scratch_at + scratch_bytes));
  auto* const arena = static_cast<std::byte*>(memory.get());
  const kernels::gpu::Workspace workspace{stream_.get(), {arena + scratch_at, scratch_bytes}, gpu_};

  PRIMD_RETURN_IF_ERROR(Send(layout, arena));
  for (size_t position = 0; position < launches; ++position) {
    const auto launch = [&]<typename Spec>(std::vector<kernels::Problem<Spec>>& problems) {
      for (size_t chain = 0; chain < problems.size(); ++chain) {
        for (size_t buffer = 0; buffer < Spec::kBufferCount; ++buffer) {
          problems[chain].buffers[buffer] = layout.AddressOf(arena, chain, position, buffer);
        }
      }
      return Launcher<Spec>::Launch(problems, workspace);
    };
    PRIMD_RETURN_IF_CUDA_FAILS(WithProblems(batch, position, launch));
  }
  PRIMD_RETURN_IF_ERROR(Record(kComputed));
  return Fetch(layout, arena);
}

absl::Status CudaLane::Send(const BatchLayout& layout, std::byte* arena) {
  uint64_t at = 0;
  do {
    const std::span window = slab_.first(std::min(slab_.size(), layout.in_end() - at));
    if (at != 0) PRIMD_RETURN_IF_ERROR(Await(kSent));
    layout.Pack(at, window);
    if (at == 0) PRIMD_RETURN_IF_ERROR(Record(kStarted));
    PRIMD_RETURN_IF_CUDA_FAILS(cudaMemcpyAsync(arena + at, window.data(), window.size(),
                                               cudaMemcpyHostToDevice, stream_.get()));
    PRIMD_RETURN_IF_ERROR(Record(kSent));
    at += window.size();
  } while (at < layout.in_end());
  return absl::OkStatus();
}

absl::Status CudaLane::Fetch(const BatchLayout& layout, const std::byte* arena) {
  uint64_t at = layout.out_begin();
  do {
    const std::span window = slab_.first(std::min(slab_.size(), layout.size() - at));
    PRIMD_RETURN_IF_CUDA_FAILS(cudaMemcpyAsync(window.data(), arena + at, window.size(),
                                               cudaMemcpyDeviceToHost, stream_.get()));
    PRIMD_RETURN_IF_ERROR(Record(kFetched));
    PRIMD_RETURN_IF_ERROR(Await(kFetched));
    layout.Unpack(at, window);
    at += window.size();
  } while (at < layout.size());
  return absl::OkStatus();
}

absl::Status CudaLane::Record(Mark mark) {
  return ToStatus(cudaEventRecord(marks_[mark].get(), stream_.get()));
}

// An event, unlike a host callback, also reports back after a fatal error.
absl::Status CudaLane::Await(Mark mark) {
  return ToStatus(cudaEventSynchronize(marks_[mark].get()));
}

absl::StatusOr<engine::Seconds> CudaLane::Between(Mark from, Mark to) {
  float milliseconds = 0;
  PRIMD_RETURN_IF_CUDA_FAILS(
      cudaEventElapsedTime(&milliseconds, marks_[from].get(), marks_[to].get()));
  return std::chrono::duration<double, std::milli>(milliseconds);
}

}  // namespace primd::device
