#include "base/gpu_memory.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/rounding.h"
#include "base/status_macros.h"

namespace primd {
namespace {

// What is used of the driver's binary interface.
using AllocationHandle = uint64_t;
constexpr int kDriverOutOfMemory = 2;
constexpr int kPosixDescriptor = 1;
constexpr int kReadAndWrite = 3;
constexpr intptr_t kThreadsOwnStream = 2;
constexpr uint64_t kNone = 0;  // For flags, offsets and wishes of 64 bits.

struct Location {
  int on_device = 1;
  int gpu = 0;
};
struct AllocationProperties {
  int pinned = 1;
  int handle_types = kPosixDescriptor;
  Location location;
  std::array<uint64_t, 2> unused{};
};
struct Permission {
  Location location;
  int flags = kReadAndWrite;
};

// The arguments must have exactly the sizes that the function's parameters have.
template <typename... Arguments>
absl::Status CallDriver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    return absl::FailedPreconditionError("this process finds no NVIDIA driver that has CUDA 12");
  const int error = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  if (error == 0) return absl::OkStatus();
  const char* cause = nullptr;
  reinterpret_cast<int (*)(int, const char**)>(dlsym(library, "cuGetErrorString"))(error, &cause);
  return {error == kDriverOutOfMemory ? absl::StatusCode::kResourceExhausted
                                      : absl::StatusCode::kFailedPrecondition,
          absl::StrCat(name, " failed: ", cause != nullptr ? cause : "", " (", error, ")")};
}

// The primary one, which the CUDA runtime and so PyTorch and CuPy use too. It is never released.
absl::StatusOr<void*> ContextOf(int gpu) {
  static auto& mutex = *new std::mutex();
  static auto& contexts = *new std::map<int, void*>();
  const std::scoped_lock lock(mutex);
  void*& context = contexts[gpu];
  if (context != nullptr) return context;
  PRIMD_RETURN_IF_ERROR(CallDriver("cuInit", 0U));
  PRIMD_RETURN_IF_ERROR(CallDriver("cuDevicePrimaryCtxRetain", &context, gpu));
  return context;
}

// It leaves the thread's own context as it was.
absl::Status OnGpu(int gpu, absl::FunctionRef<absl::Status()> work) {
  PRIMD_ASSIGN_OR_RETURN(void* context, ContextOf(gpu));
  PRIMD_RETURN_IF_ERROR(CallDriver("cuCtxPushCurrent_v2", context));
  absl::Status status = work();
  status.Update(CallDriver("cuCtxPopCurrent_v2", &context));
  return status;
}

// Consumes the handle. The mapping's end may first wait for the GPU.
absl::Status MapHandle(int gpu, AllocationHandle handle, uint64_t bytes, bool waits,
                       std::shared_ptr<std::byte>& mapping) {
  std::byte* address = nullptr;
  absl::Status status = CallDriver("cuMemAddressReserve", &address, bytes, kNone, kNone, kNone);
  if (status.ok()) {
    mapping.reset(address, [=](std::byte* start) {
      OnGpu(gpu, [=] {
        if (waits) CallDriver("cuCtxSynchronize").IgnoreError();
        CallDriver("cuMemUnmap", start, bytes).IgnoreError();
        return CallDriver("cuMemAddressFree", start, bytes);
      }).IgnoreError();
    });
    status = CallDriver("cuMemMap", address, bytes, kNone, handle, kNone);
  }
  status.Update(CallDriver("cuMemRelease", handle));
  PRIMD_RETURN_IF_ERROR(status);
  const Permission permission{.location = {.gpu = gpu}};
  return CallDriver("cuMemSetAccess", address, bytes, &permission, size_t{1});
}

}  // namespace

absl::StatusOr<std::string> UuidOfGpu(int gpu) {
  std::array<char, 16> uuid{};
  PRIMD_RETURN_IF_ERROR(CallDriver("cuInit", 0U));
  PRIMD_RETURN_IF_ERROR(CallDriver("cuDeviceGetUuid_v2", uuid.data(), gpu));
  return absl::BytesToHexString({uuid.data(), uuid.size()});
}

absl::StatusOr<int> GpuWithUuid(const std::string& uuid) {
  int count = 0;
  PRIMD_RETURN_IF_ERROR(CallDriver("cuInit", 0U));
  PRIMD_RETURN_IF_ERROR(CallDriver("cuDeviceGetCount", &count));
  for (int gpu = 0; gpu < count; ++gpu) {
    PRIMD_ASSIGN_OR_RETURN(const std::string own, UuidOfGpu(gpu));
    if (own == uuid) return gpu;
  }
  return absl::FailedPreconditionError(
      "this process does not see the array's GPU; check CUDA_VISIBLE_DEVICES");
}

absl::StatusOr<GpuAllocation> AllocateOnGpu(int gpu, uint64_t bytes) {
  GpuAllocation made;
  const auto allocate = [&] {
    const AllocationProperties properties{.location = {.gpu = gpu}};
    uint64_t granule = 0;
    PRIMD_RETURN_IF_ERROR(CallDriver("cuMemGetAllocationGranularity", &granule, &properties, 0));
    made.bytes = RoundUp(std::max<uint64_t>(bytes, 1), granule);
    AllocationHandle handle = 0;
    PRIMD_RETURN_IF_ERROR(CallDriver("cuMemCreate", &handle, made.bytes, &properties, kNone));
    int file = -1;
    absl::Status status =
        CallDriver("cuMemExportToShareableHandle", &file, handle, kPosixDescriptor, kNone);
    made.file = Descriptor(file);
    status.Update(MapHandle(gpu, handle, made.bytes, /*waits=*/false, made.mapping));
    PRIMD_RETURN_IF_ERROR(status);
    PRIMD_RETURN_IF_ERROR(CallDriver("cuMemsetD8Async", made.mapping.get() + bytes, 0U,
                                     made.bytes - bytes, kThreadsOwnStream));
    return CallDriver("cuStreamSynchronize", kThreadsOwnStream);
  };
  PRIMD_RETURN_IF_ERROR(OnGpu(gpu, allocate));
  return made;
}

absl::StatusOr<std::shared_ptr<std::byte>> MapOnGpu(int gpu, const Descriptor& file,
                                                    uint64_t bytes) {
  std::shared_ptr<std::byte> mapping;
  const auto map = [&] {
    AllocationHandle handle = 0;
    PRIMD_RETURN_IF_ERROR(CallDriver("cuMemImportFromShareableHandle", &handle,
                                     intptr_t{file.get()}, kPosixDescriptor));
    return MapHandle(gpu, handle, bytes, /*waits=*/true, mapping);
  };
  PRIMD_RETURN_IF_ERROR(OnGpu(gpu, map));
  return mapping;
}

absl::Status CopyOnGpu(int gpu, void* stream, const std::byte* from, std::byte* to,
                       uint64_t bytes) {
  return OnGpu(gpu, [&] {
    if (bytes != 0) PRIMD_RETURN_IF_ERROR(CallDriver("cuMemcpyAsync", to, from, bytes, stream));
    return CallDriver("cuStreamSynchronize", stream);
  });
}

}  // namespace primd
