#include "server/device/cuda_lane.h"

#include <algorithm>
#include <chrono>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "base/rounding.h"

namespace primd::device {
namespace {

using kernels::gpu::Launcher;

// The pool keeps this many slabs' worth between batches, so that only the largest reach the driver.
constexpr uint64_t kRetainedSlabs = 16;
constexpr uint64_t kOwnBytes = 4 << 20;
// A lane polls for so long before it sleeps. To wake it adds up to a tenth of this.
constexpr std::chrono::milliseconds kLongestPoll(2);

// Gives cudaErrorNotReady if `query` still does after that time.
cudaError_t Poll(const auto& query) {
  const auto end = engine::Clock::now() + kLongestPoll;
  cudaError_t state = query();
  while (state == cudaErrorNotReady && engine::Clock::now() < end) state = query();
  return state;
}

template <typename Spec>
using Problems = absl::InlinedVector<kernels::Problem<Spec>, 1>;

// Calls `body` with the launch at `position` of every launch list, as problems without addresses.
template <typename Body>
auto WithProblems(engine::Batch batch, size_t position, Body body) {
  const auto as = [&]<typename Spec>(const Spec&) {
    Problems<Spec> problems;
    problems.reserve(batch.size());
    for (const plan::LaunchList* list : batch)
      problems.push_back({std::get<Spec>((*list)[position].spec), {}});
    return body(problems);
  };
  return std::visit(as, (*batch.front())[position].spec);
}

// The launches of a batch take turns with it.
size_t ScratchBytes(engine::Batch batch) {
  size_t bytes = 0;
  for (size_t position = 0; position < batch.front()->size(); ++position) {
    WithProblems(batch, position, [&]<typename Spec>(Problems<Spec>& problems) {
      bytes = std::max(bytes, Launcher<Spec>::ScratchBytes(problems));
    });
  }
  return bytes;
}

absl::Status LaunchAll(engine::Batch batch, const BatchLayout& layout, std::byte* arena,
                       std::byte* slab, const kernels::gpu::Workspace& workspace) {
  for (size_t position = 0; position < batch.front()->size(); ++position) {
    const auto launch = [&]<typename Spec>(Problems<Spec>& problems) {
      for (size_t list = 0; list < problems.size(); ++list) {
        for (size_t buffer = 0; buffer < Spec::kBufferCount; ++buffer) {
          problems[list].buffers[buffer] = layout.AddressOf(arena, slab, list, position, buffer);
        }
      }
      return Launcher<Spec>::Launch(problems, workspace);
    };
    PRIMD_RETURN_IF_CUDA_FAILS(WithProblems(batch, position, launch));
  }
  return absl::OkStatus();
}

bool EndsSeries(const plan::LaunchList* list) {
  return std::ranges::count(*list, plan::Delivery::kLast, &plan::Launch::delivery) != 0;
}

bool Trails(const plan::LaunchList* list) {
  return list->back().delivery == plan::Delivery::kTrailing;
}

}  // namespace

absl::StatusOr<std::unique_ptr<CudaLane>> CudaLane::Create(const Site& site, uint64_t slab_bytes) {
  std::unique_ptr<CudaLane> lane(new CudaLane(site));
  PRIMD_RETURN_IF_ERROR(lane->Open(slab_bytes));
  return lane;
}

absl::Status CudaLane::Open(uint64_t slab_bytes) {
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(site_.ordinal));
  PRIMD_RETURN_IF_ERROR(stream_.Open(site_.ordinal, kRetainedSlabs * slab_bytes));
  for (Event& mark : marks_) PRIMD_RETURN_IF_ERROR(Adopt(mark, cudaEventCreate));
  for (Event* alarm : {&idle_, &delivered_}) {
    PRIMD_RETURN_IF_ERROR(Adopt(*alarm, [](cudaEvent_t* event) {
      return cudaEventCreateWithFlags(event, cudaEventBlockingSync | cudaEventDisableTiming);
    }));
  }
  PRIMD_RETURN_IF_ERROR(
      Adopt(pinned_, [&](void** memory) { return cudaMallocHost(memory, slab_bytes); }));
  slab_ = {static_cast<std::byte*>(pinned_.get()), slab_bytes};
  site_.pinned_bytes += slab_bytes;
  PRIMD_ASSIGN_OR_RETURN(own_, stream_.Allocate(kOwnBytes));
  // Fills the pool before the first request needs it.
  return stream_.Allocate(2 * slab_bytes).status();
}

absl::StatusOr<engine::StageTimes> CudaLane::Run(engine::Batch batch) {
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(site_.ordinal));
  absl::StatusOr<engine::StageTimes> times;
  try {
    times = Execute(batch);
    if (absl::IsResourceExhausted(times.status())) {  // None of it ran.
      PRIMD_RETURN_IF_ERROR(site_.arrays.GiveBack());
      times = Execute(batch);
    }
  } catch (const std::bad_alloc&) {
    PRIMD_RETURN_IF_ERROR(AwaitAll());
    throw;
  }
  if (!times.ok()) PRIMD_RETURN_IF_ERROR(AwaitAll());
  uploads_.clear();
  return times;
}

// After a failure, transfers may still use the slab, or the memory of a request that is to end.
absl::Status CudaLane::AwaitAll() {
  PRIMD_RETURN_IF_CUDA_FAILS(cudaStreamSynchronize(stream_.get()));
  return ToStatus(cudaStreamSynchronize(site_.deliveries));
}

absl::StatusOr<engine::StageTimes> CudaLane::Execute(engine::Batch batch) {
  const BatchLayout layout(batch, std::min(kLongTransferBytes, slab_.size()));
  const SharedTransfers in(layout, SharedTransfers::kIn);
  const SharedTransfers out(layout, SharedTransfers::kOut);
  const size_t scratch_bytes =
      std::max({ScratchBytes(batch), in.ScratchBytes(), out.ScratchBytes()});
  const uint64_t scratch_at = RoundUp(layout.size(), kernels::gpu::kScratchAlignment);
  PoolMemory memory;
  if (scratch_at + scratch_bytes > kOwnBytes || std::ranges::any_of(batch, Trails)) {
    PRIMD_ASSIGN_OR_RETURN(memory, stream_.Allocate(scratch_at + scratch_bytes));
  }
  auto* const arena = static_cast<std::byte*>((memory ? memory : own_).get());
  const kernels::gpu::Workspace workspace{
      stream_.get(), {arena + scratch_at, scratch_bytes}, site_.gpu, &uploads_};

  layout.PackSlab(slab_);
  const auto start = engine::Clock::now();
  PRIMD_RETURN_IF_ERROR(Send(layout, arena));
  PRIMD_RETURN_IF_ERROR(in.StartLong(arena, stream_.get()));
  PRIMD_RETURN_IF_ERROR(in.StartShort(arena, workspace));
  PRIMD_RETURN_IF_ERROR(Record(layout, kSent));
  PRIMD_RETURN_IF_ERROR(LaunchAll(batch, layout, arena, slab_.data(), workspace));
  PRIMD_RETURN_IF_ERROR(Record(layout, kComputed));
  PRIMD_RETURN_IF_ERROR(out.StartShort(arena, workspace));
  PRIMD_RETURN_IF_ERROR(Fetch(layout, arena));
  const auto fetched = engine::Clock::now();
  layout.UnpackSlab(slab_);

  engine::Seconds delivering{};
  if (out.has_long() || std::ranges::any_of(batch, EndsSeries)) {
    PRIMD_RETURN_IF_ERROR(Deliver(batch, out, arena, std::move(memory)));
    delivering = engine::Clock::now() - fetched;
  }
  engine::StageTimes times{.kernel = fetched - start};
  if (!layout.is_short()) {
    PRIMD_ASSIGN_OR_RETURN(times, TimesOfMarks());
  }
  times.transfer_out += delivering;
  return times;
}

absl::Status CudaLane::Send(const BatchLayout& layout, std::byte* arena) {
  if (layout.in_end() == 0) PRIMD_RETURN_IF_ERROR(Record(layout, kStarted));
  const std::span room = slab_.subspan(layout.in_slab_bytes());
  for (uint64_t at = 0; at < layout.in_end(); at += room.size()) {
    const std::span window = room.first(std::min(room.size(), layout.in_end() - at));
    if (at != 0) PRIMD_RETURN_IF_ERROR(AwaitIdle());
    layout.Pack(at, window);
    if (at == 0) PRIMD_RETURN_IF_ERROR(Record(layout, kStarted));
    PRIMD_RETURN_IF_ERROR(StartCopy(arena + at, window.data(), window.size()));
  }
  const uint64_t zeros = layout.zeros_end() - layout.in_end();
  if (zeros == 0) return absl::OkStatus();
  return ToStatus(cudaMemsetAsync(arena + layout.in_end(), 0, zeros, stream_.get()));
}

// Returns when the stream has run dry.
absl::Status CudaLane::Fetch(const BatchLayout& layout, std::byte* arena) {
  const std::span room = slab_.subspan(layout.in_slab_bytes());
  uint64_t at = layout.out_begin();
  do {
    const std::span window = room.first(std::min(room.size(), layout.out_end() - at));
    PRIMD_RETURN_IF_ERROR(StartCopy(window.data(), arena + at, window.size()));
    PRIMD_RETURN_IF_ERROR(Record(layout, kFetched));
    PRIMD_RETURN_IF_ERROR(AwaitIdle());
    layout.Unpack(at, window);
    at += window.size();
  } while (at < layout.out_end());
  return absl::OkStatus();
}

absl::Status CudaLane::StartCopy(std::byte* to, std::byte* from, uint64_t bytes) {
  if (bytes >= kLongTransferBytes)
    return ToStatus(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
  const kernels::Problem<kernels::CopySpec> copy{{bytes}, {from, to}};
  return ToStatus(Launcher<kernels::CopySpec>::Launch({&copy, 1}, {stream_.get(), {}, site_.gpu}));
}

// `memory` is the arena, unless that is the lane's own.
absl::Status CudaLane::Deliver(engine::Batch batch, const SharedTransfers& out, std::byte* arena,
                               PoolMemory memory) {
  PRIMD_RETURN_IF_ERROR(out.StartLong(arena, site_.deliveries));
  PRIMD_RETURN_IF_ERROR(AwaitDelivery());  // The one before, so that only one ever trails.
  delivering_ = std::move(memory);
  PRIMD_RETURN_IF_CUDA_FAILS(cudaEventRecord(delivered_.get(), site_.deliveries));
  if (std::ranges::all_of(batch, Trails)) return absl::OkStatus();
  PRIMD_RETURN_IF_ERROR(AwaitDelivery());
  delivering_.reset();
  return absl::OkStatus();
}

absl::Status CudaLane::Record(const BatchLayout& layout, Mark mark) {
  if (layout.is_short()) return absl::OkStatus();
  return ToStatus(cudaEventRecord(marks_[mark].get(), stream_.get()));
}

absl::StatusOr<engine::StageTimes> CudaLane::TimesOfMarks() {
  engine::StageTimes times;
  PRIMD_ASSIGN_OR_RETURN(times.transfer_in, Between(kStarted, kSent));
  PRIMD_ASSIGN_OR_RETURN(times.kernel, Between(kSent, kComputed));
  PRIMD_ASSIGN_OR_RETURN(times.transfer_out, Between(kComputed, kFetched));
  return times;
}

// A query or an event, unlike a host callback, also reports back after a fatal error.
absl::Status CudaLane::AwaitIdle() {
  const cudaError_t state = Poll([this] { return cudaStreamQuery(stream_.get()); });
  if (state != cudaErrorNotReady) return ToStatus(state);
  PRIMD_RETURN_IF_CUDA_FAILS(cudaEventRecord(idle_.get(), stream_.get()));
  return ToStatus(cudaEventSynchronize(idle_.get()));
}

absl::Status CudaLane::AwaitDelivery() {
  const cudaError_t state = Poll([this] { return cudaEventQuery(delivered_.get()); });
  return ToStatus(state == cudaErrorNotReady ? cudaEventSynchronize(delivered_.get()) : state);
}

absl::StatusOr<engine::Seconds> CudaLane::Between(Mark from, Mark to) {
  float milliseconds = 0;
  PRIMD_RETURN_IF_CUDA_FAILS(
      cudaEventElapsedTime(&milliseconds, marks_[from].get(), marks_[to].get()));
  return std::chrono::duration<double, std::milli>(milliseconds);
}

}  // namespace primd::device
