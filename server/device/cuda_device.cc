#include <atomic>
#include <memory>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "base/gpu_memory.h"
#include "server/device/array_pool.h"
#include "server/device/cuda_handles.h"
#include "server/device/cuda_lane.h"
#include "server/device/devices.h"

namespace primd::device {
namespace {

constexpr uint64_t kPieceBytes = 1 << 30;  // About a quarter of a millisecond.
constexpr std::chrono::microseconds kPieceTime(700);
constexpr int kLeastDriver = 580;  // For CUDA 13.

class CudaDevice final : public engine::Device {
 public:
  CudaDevice(int ordinal, const cudaDeviceProp& properties, uint64_t free_bytes, std::string uuid)
      : ordinal_(ordinal),
        gpu_(kernels::gpu::Capacity::Of(properties)),
        info_{absl::StrCat("cuda:", ordinal),
              properties.name,
              properties.totalGlobalMem,
              kPieceBytes,
              kPieceTime,
              free_bytes,
              std::move(uuid)} {}

  absl::Status Open() {
    PRIMD_RETURN_IF_ERROR(OpenStream(deliveries_));
    return arrays_.Open();
  }

  const engine::DeviceInfo& info() const override { return info_; }

  engine::MemoryUse memory_use() const override {
    size_t free = 0;
    size_t total = 0;  // Both stay zero if the device is lost.
    if (cudaSetDevice(ordinal_) == cudaSuccess) cudaMemGetInfo(&free, &total);
    return {.device_bytes = total - free, .pinned_bytes = pinned_bytes_};
  }

  absl::Status Maintain() override { return arrays_.Maintain(ArrayPool::Clock::now()); }

  absl::StatusOr<arrays::Memory> Allocate(uint64_t bytes) override {
    return arrays_.Allocate(bytes);
  }

  absl::StatusOr<arrays::Sharing> AllocateShared(uint64_t bytes) override {
    return arrays_.AllocateShared(bytes);
  }

  absl::StatusOr<arrays::Pin> Pin(std::span<std::byte> memory) override {
    PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal_));
    int same_addresses = 0;
    PRIMD_RETURN_IF_CUDA_FAILS(cudaDeviceGetAttribute(
        &same_addresses, cudaDevAttrCanUseHostPointerForRegisteredMem, ordinal_));
    if (same_addresses == 0)
      return absl::UnimplementedError(info_.id + " cannot use host pointers");
    const cudaError_t outcome = cudaHostRegister(memory.data(), memory.size(),
                                                 cudaHostRegisterPortable | cudaHostRegisterMapped);
    const absl::Status status = ToStatus(outcome);
    if (outcome == cudaErrorHostMemoryAlreadyRegistered) return nullptr;  // By another device.
    PRIMD_RETURN_IF_ERROR(status);
    return arrays::Pin(memory.data(), [this](void* address) {
      cudaSetDevice(ordinal_);
      cudaHostUnregister(address);
    });
  }

  absl::Status Copy(const std::byte* from, std::byte* to, uint64_t bytes) override {
    PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal_));
    PRIMD_RETURN_IF_CUDA_FAILS(
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread));
    return ToStatus(cudaStreamSynchronize(cudaStreamPerThread));
  }

  absl::StatusOr<std::unique_ptr<engine::Lane>> NewLane(uint64_t slab_bytes) override {
    return CudaLane::Create({ordinal_, gpu_, deliveries_.get(), pinned_bytes_, arrays_},
                            slab_bytes);
  }

 private:
  const int ordinal_;
  const kernels::gpu::Capacity gpu_;
  const engine::DeviceInfo info_;
  ArrayPool arrays_{ordinal_};
  Stream deliveries_;
  std::atomic<uint64_t> pinned_bytes_ = 0;
};

template <typename... Specs>
absl::Status LoadAllKernels(const kernels::gpu::Capacity& gpu,
                            const std::variant<Specs...>& /*all*/) {
  absl::Status status;
  (status.Update(ToStatus(kernels::gpu::Launcher<Specs>::Load(gpu))), ...);
  return status;
}

}  // namespace

absl::StatusOr<int> CountCuda() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return absl::NotFoundError("no NVIDIA driver is installed");
  }
  if (driver / 1000 < CUDART_VERSION / 1000) {
    return absl::FailedPreconditionError(
        absl::StrCat("the NVIDIA driver supports CUDA ", driver / 1000, ".", driver % 1000 / 10,
                     "; primd needs driver ", kLeastDriver, " or later, or --device cpu"));
  }
  int count = 0;
  const cudaError_t counted = cudaGetDeviceCount(&count);
  if (counted == cudaErrorNoDevice || counted == cudaErrorStubLibrary) {
    return absl::NotFoundError("the NVIDIA driver sees no GPU");
  }
  PRIMD_RETURN_IF_CUDA_FAILS(counted);
  return count;
}

absl::StatusOr<std::unique_ptr<engine::Device>> OpenCuda(int ordinal) {
  PRIMD_ASSIGN_OR_RETURN(const int count, CountCuda());
  if (ordinal >= count) {
    return absl::NotFoundError(absl::StrCat("the NVIDIA driver sees only ", count, " GPU(s)"));
  }

  cudaDeviceProp properties{};
  PRIMD_RETURN_IF_CUDA_FAILS(cudaGetDeviceProperties(&properties, ordinal));
  if (properties.memoryPoolsSupported == 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        properties.name, " has no CUDA memory pools, which primd needs; some vGPUs lack them"));
  }
  PRIMD_RETURN_IF_CUDA_FAILS(cudaSetDevice(ordinal));
  const absl::Status loaded = LoadAllKernels(kernels::gpu::Capacity::Of(properties), plan::Spec());
  if (!loaded.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "this build's kernels do not run on ", properties.name, ", which is sm_", properties.major,
        properties.minor, " (", loaded.message(), "); build with CUDAARCHS set for it"));
  }
  size_t free = 0;
  size_t total = 0;
  PRIMD_RETURN_IF_CUDA_FAILS(cudaMemGetInfo(&free, &total));
  PRIMD_ASSIGN_OR_RETURN(std::string uuid, UuidOfGpu(ordinal));
  auto device = std::make_unique<CudaDevice>(ordinal, properties, free, std::move(uuid));
  PRIMD_RETURN_IF_ERROR(device->Open());
  return device;
}

}  // namespace primd::device
