// The client's calls on tensors.
//
// The server never maps a client's GPU memory, which could be freed under its kernels. A tensor is
// copied into an array of the server's that is mapped here, unless it lies in one.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/gpu_memory.h"
#include "base/rounding.h"
#include "client/cpp/chunking/transfers.h"
#include "client/cpp/routing/sharing.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/fork.h"
#include "primd/client.h"

namespace primd {
namespace {

using internal::CallSettings;
using internal::ClientCore;
using internal::Mapping;

// A GPU allocates no less.
constexpr uint64_t kStageGranuleBytes = 2 << 20;

uint64_t BytesIn(const Tensor& tensor) { return CountOf(tensor.shape) * SizeOf(tensor.type); }

// After the work that its stream has queued, even if there are no bytes.
absl::Status CopyFor(const Tensor& tensor, const std::byte* from, std::byte* to, uint64_t bytes) {
  if (tensor.gpu) return CopyOnGpu(*tensor.gpu, tensor.stream, from, to, bytes);
  std::copy_n(from, bytes, to);
  return absl::OkStatus();
}

std::optional<Array> ArrayUnder(ClientCore& core, const Tensor& tensor) {
  const std::shared_ptr<Mapping> mapping = core.mappings().Around({tensor.data, BytesIn(tensor)});
  if (mapping == nullptr || mapping->array.type() != tensor.type) return std::nullopt;
  const uint64_t offset = tensor.data - mapping->memory.get();
  if (offset % SizeOf(tensor.type) != 0) return std::nullopt;
  return mapping->array.Slice(offset / SizeOf(tensor.type), CountOf(tensor.shape));
}

// The servers' devices that are the tensor's GPU. The first is where the client's arrays go.
absl::StatusOr<std::vector<NewArray>> PlacesFor(ClientCore& core, const Tensor& tensor,
                                                const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const std::string uuid, tensor.gpu ? UuidOfGpu(*tensor.gpu) : "");
  PRIMD_ASSIGN_OR_RETURN(const auto servers, core.directory().Servers(settings));
  std::vector<NewArray> places;
  absl::Status refusal = absl::FailedPreconditionError("no server has the tensor's device");
  for (const v1::GetInfoResponse& server : servers) {
    const absl::Status in_reach = internal::CheckOnThisNode(core, server);
    for (const v1::Device& device : server.devices()) {
      if (device.uuid() != uuid) continue;
      if (in_reach.ok()) places.push_back({.replica = server.address(), .device = device.id()});
      if (!in_reach.ok()) refusal = in_reach;
    }
  }
  if (places.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat(refusal.message(), "; move the tensor to a GPU that one has, or to the host"));
  }
  std::ranges::stable_partition(places, [home = core.router().home()](const NewArray& place) {
    return place.replica == home;
  });
  return places;
}

absl::StatusOr<std::shared_ptr<Mapping>> StageFor(ClientCore& core, const Tensor& tensor,
                                                  const StageOptions& options,
                                                  const CallSettings& settings) {
  internal::Mappings& mappings = core.mappings();
  const auto all = [](const Mapping& /*spare*/) { return true; };
  const auto is_alike = [&](const Mapping& spare) {
    return spare.gpu == tensor.gpu && spare.array.type() == tensor.type;
  };
  const auto fits = [&](const Mapping& spare) {
    return is_alike(spare) && spare.bytes() >= BytesIn(tensor);
  };
  if (options.afresh) mappings.DropSpares(all);
  const auto has_no_rival = [&](const Mapping& spare) {
    return fits(spare) && spare.device.empty();
  };
  if (auto spare = mappings.TakeSpare(has_no_rival)) return spare;

  PRIMD_ASSIGN_OR_RETURN(const std::vector<NewArray> places, PlacesFor(core, tensor, settings));
  NewArray place = places.front();
  if (places.size() > 1 && options.near) {
    PRIMD_ASSIGN_OR_RETURN(const auto near,
                           core.directory().Find(options.near->handle(), 0, settings));
    for (const NewArray& other : places) {
      if (other.replica == near.handle().address() && other.device == near.device()) place = other;
    }
  }
  const auto is_there = [&](const Mapping& spare) {
    return spare.array.handle().address == place.replica && spare.device == place.device;
  };
  if (auto spare =
          mappings.TakeSpare([&](const Mapping& one) { return fits(one) && is_there(one); }))
    return spare;

  const uint64_t count =
      RoundUp(std::max<uint64_t>(BytesIn(tensor), 1), kStageGranuleBytes) / SizeOf(tensor.type);
  mappings.DropSpares([&](const Mapping& spare) { return is_alike(spare) && !fits(spare); });
  absl::StatusOr<Array> array = CreateToShare(core, tensor.type, count, place, settings);
  if (absl::IsResourceExhausted(array.status())) {
    mappings.DropSpares(all);
    array = CreateToShare(core, tensor.type, count, place, settings);
  }
  PRIMD_RETURN_IF_ERROR(array.status());
  PRIMD_ASSIGN_OR_RETURN(std::shared_ptr<Mapping> made, MapArray(core, *array, settings));
  if (places.size() > 1) made->device = place.device;
  return made;
}

}  // namespace

std::optional<int> OrdinalOf(const std::string& uuid) {
  const absl::StatusOr<int> gpu = GpuWithUuid(uuid);
  return gpu.ok() ? std::optional(*gpu) : std::nullopt;
}

absl::StatusOr<Tensor> Client::Map(const Array& array, const CallOptions& call) const {
  PRIMD_ASSIGN_OR_RETURN(const auto mapping, MapArray(*core_, array, CallSettings(call)));
  return Tensor{
      .data = mapping->memory.get() + internal::Access::OffsetOf(array) * SizeOf(array.type()),
      .type = array.type(),
      .shape = array.shape(),
      .gpu = mapping->gpu,
      .owner = mapping};
}

absl::StatusOr<StagedTensor> Client::Stage(const Tensor& tensor, const StageOptions& options,
                                           const CallOptions& call) const {
  PRIMD_RETURN_IF_ERROR(internal::CheckNotForked());
  if (const auto array = options.afresh ? std::nullopt : ArrayUnder(*core_, tensor)) {
    PRIMD_RETURN_IF_ERROR(CopyFor(tensor, nullptr, nullptr, 0));
    return StagedTensor{array->Reshape(tensor.shape), tensor};
  }
  PRIMD_ASSIGN_OR_RETURN(const auto copy, StageFor(*core_, tensor, options, CallSettings(call)));
  if (options.read)
    PRIMD_RETURN_IF_ERROR(CopyFor(tensor, tensor.data, copy->memory.get(), BytesIn(tensor)));
  return StagedTensor{copy->array.Slice(0, CountOf(tensor.shape)).Reshape(tensor.shape), tensor,
                      options.written, copy};
}

absl::Status Client::Unstage(StagedTensor staged) const {
  if (staged.copy == nullptr) return absl::OkStatus();
  const Tensor& tensor = staged.tensor;
  if (staged.written)
    PRIMD_RETURN_IF_ERROR(CopyFor(tensor, staged.copy->memory.get(), tensor.data, BytesIn(tensor)));
  core_->mappings().KeepSpare(std::move(staged.copy));
  return absl::OkStatus();
}

}  // namespace primd
