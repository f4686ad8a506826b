#include "server/device/cuda_lane.h"

#include <algorithm>
#include <chrono>
#include <variant>
#include <vector>

namespace primd::device {
namespace {

// The pool keeps this many slabs' worth between batches, so that only the largest reach the driver.
constexpr uint64_t kRetainedSlabs = 16;

}  // namespace

absl::StatusOr<std::unique_ptr<CudaLane>> CudaLane::Create(int ordinal, kernels::gpu::Capacity gpu,
                                                           uint64_t slab_bytes) {
  std::unique_ptr<CudaLane> lane(new CudaLane(ordinal, gpu));
  PRIMD_RETURN_IF_ERROR(lane->Open(slab_bytes));
  return lane;
}

absl::Status CudaLane::Open(uint64_t slab_bytes) {
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal_));
  PRIMD_RETURN_IF_ERROR(Adopt(stream_, [](cudaStream_t* stream) {
    return cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
  }));
  for (Event& mark : marks_) PRIMD_RETURN_IF_ERROR(Adopt(mark, cudaEventCreate));
  PRIMD_RETURN_IF_ERROR(
      Adopt(pinned_, [&](void** memory) { return cudaMallocHost(memory, slab_bytes); }));
  slab_ = {static_cast<std::byte*>(pinned_.get()), slab_bytes};

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, ordinal_};
  PRIMD_RETURN_IF_ERROR(
      Adopt(pool_, [&](cudaMemPool_t* pool) { return cudaMemPoolCreate(pool, &properties); }));
  uint64_t retained = kRetainedSlabs * slab_bytes;
  PRIMD_RETURN_IF_CUDA_FAILS(
      cudaMemPoolSetAttribute(pool_.get(), cudaMemPoolAttrReleaseThreshold, &retained));
  return Allocate(2 * slab_bytes).status();  // Fills the pool before the first request needs it.
}

absl::StatusOr<engine::StageTimes> CudaLane::Run(std::span<const engine::Task> batch) {
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal_));
  absl::Status status = std::visit([&]<typename Spec>(const Spec&) { return RunAs<Spec>(batch); },
                                   batch.front().step->spec);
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

template <typename Spec>
absl::Status CudaLane::RunAs(std::span<const engine::Task> batch) {
  std::vector<kernels::Problem<Spec>> problems;
  problems.reserve(batch.size());
  for (const engine::Task& task : batch) problems.push_back({std::get<Spec>(task.step->spec), {}});

  const BatchLayout layout(batch);
  const uint64_t scratch_at = kernels::RoundUp(layout.size(), kernels::gpu::kScratchAlignment);
  const size_t scratch_bytes = kernels::gpu::ScratchBytes(problems);
  PRIMD_ASSIGN_OR_RETURN(const PoolMemory memory, Allocate(scratch_at + scratch_bytes));
  auto* const arena = static_cast<std::byte*>(memory.get());
  for (size_t task = 0; task < problems.size(); ++task) {
    for (size_t buffer = 0; buffer < Spec::kBufferCount; ++buffer) {
      problems[task].buffers[buffer] = arena + layout.OffsetOf(task, buffer);
    }
  }

  PRIMD_RETURN_IF_ERROR(Send(layout, arena));
  PRIMD_RETURN_IF_CUDA_FAILS(kernels::gpu::Launch(
      problems,
      {.stream = stream_.get(), .scratch = {arena + scratch_at, scratch_bytes}, .gpu = gpu_}));
  PRIMD_RETURN_IF_ERROR(Record(kComputed));
  return Fetch(layout, arena);
}

absl::StatusOr<PoolMemory> CudaLane::Allocate(uint64_t bytes) {
  PoolMemory memory(nullptr, {stream_.get()});
  PRIMD_RETURN_IF_ERROR(Adopt(memory, [&](void** address) {
    return cudaMallocFromPoolAsync(address, bytes, pool_.get(), stream_.get());
  }));
  return memory;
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
