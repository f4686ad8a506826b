#include "client/cpp/chunking/transfers.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cpp/chunking/parallel.h"
#include "client/cpp/chunking/payload.h"
#include "client/cpp/routing/room.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/errors.h"

namespace primd::internal {
namespace {

constexpr uint64_t kRelayedBytes = 64 << 20;

// Its elements are the payload's to give.
absl::StatusOr<v1::ReadArrayResponse> ReadChunk(ClientCore& core, Traffic traffic,
                                                const Array& slice, Payload& payload,
                                                const CallSettings& settings) {
  v1::ReadArrayRequest request;
  PRIMD_RETURN_IF_ERROR(Access::SetSlice(slice, *request.mutable_slice()));
  payload.Expect(slice.type(), slice.size(), request);
  PRIMD_RETURN_IF_ERROR(payload.Pack(core, slice.handle().address, settings));
  return payload.Call(core, request, settings, traffic);
}

absl::Status WriteChunk(ClientCore& core, const Reader& values, const Array& slice, Traffic traffic,
                        const CallSettings& settings) {
  v1::WriteArrayRequest request;
  PRIMD_RETURN_IF_ERROR(Access::SetSlice(slice, *request.mutable_into()));
  Payload payload;
  payload.Add(values, *request.mutable_values());
  PRIMD_RETURN_IF_ERROR(payload.Pack(core, slice.handle().address, settings));
  return payload.Call(core, request, settings, traffic).status();
}

// Nothing if the array should move whole.
absl::StatusOr<std::optional<Sizes>> CutOf(ClientCore& core, const Array& array, bool is_upload,
                                           const CallSettings& settings) {
  const uint64_t bytes = array.size() * SizeOf(array.type());
  const std::string& replica = array.handle().address;
  PRIMD_ASSIGN_OR_RETURN(const auto sizes, SizesToCutBeyondSlot(core, bytes, replica, settings));
  if (!sizes) return sizes;
  PRIMD_ASSIGN_OR_RETURN(const bool has_slots, HasSlots(core, replica, settings));
  if (!has_slots) return sizes;
  Sizes cut = CutForSlots(*sizes, bytes);
  if (is_upload) std::tie(cut.chunk_bytes, cut.staggered) = std::pair(cut.long_chunk_bytes, true);
  return cut;
}

// Of zeros, if there are no `values`.
absl::StatusOr<Array> CreateInOneRequest(ClientCore& core, ElementType type, const Shape& shape,
                                         const Reader* values, const NewArray& where,
                                         const CallSettings& settings, bool shared = false) {
  v1::CreateArrayRequest request;
  request.set_shared(shared);
  request.set_type(static_cast<v1::ElementType>(type));
  request.mutable_shape()->Add(shape.begin(), shape.end());
  SetNewArray(core, where, *request.mutable_options());
  Payload payload;
  if (values != nullptr) payload.Add(*values, *request.mutable_values());
  PRIMD_RETURN_IF_ERROR(payload.Pack(core, ReplicaOf(where), settings));
  PRIMD_ASSIGN_OR_RETURN(const auto response, payload.Call(core, request, settings, &Link::calls));
  return core.Hold(response.array(), response.array().handle().id());
}

absl::StatusOr<Array> CreateWithRoom(ClientCore& core, ElementType type, const Shape& shape,
                                     const Reader* values, const NewArray& where,
                                     const CallSettings& settings) {
  const uint64_t bytes = CountOf(shape) * SizeOf(type);
  return WhereThereIsRoom(core, where, bytes, settings, [&](const NewArray& place) {
    return CreateInOneRequest(core, type, shape, values, place, settings);
  });
}

}  // namespace

std::string ReplicaOf(const NewArray& where) {
  return where.near ? where.near->handle().address : where.replica;
}

void SetNewArray(const ClientCore& core, const NewArray& where, v1::NewArray& message) {
  message.set_lease_seconds(core.lease_seconds());
  if (!where.for_name.empty()) message.set_for_name(where.for_name);
  if (!where.device.empty()) message.set_device(where.device);
  if (!where.replica.empty()) message.set_replica(where.replica);
  if (where.near) SetHandle(where.near->handle(), *message.mutable_near()->mutable_handle());
}

absl::StatusOr<Array> Create(ClientCore& core, ElementType type, const Shape& shape,
                             const NewArray& where, const CallSettings& settings) {
  return CreateWithRoom(core, type, shape, nullptr, where, settings);
}

absl::StatusOr<Array> CreateAnchor(ClientCore& core, const NewArray& where,
                                   std::optional<uint64_t> bytes, const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(Array anchor, Create(core, ElementType::kU8, {0}, where, settings));
  PRIMD_ASSIGN_OR_RETURN(const Sizes sizes, core.GetSizes(settings));
  if (sizes.devices == 1 && !core.router().knows_several()) return anchor;
  PRIMD_ASSIGN_OR_RETURN(const auto info, core.directory().Find(anchor.handle(), 0, settings));
  const uint64_t wanted = bytes.value_or(sizes.array_bytes / 2);
  PRIMD_ASSIGN_OR_RETURN(const std::vector<Room> rooms, RoomsFor(core, where, wanted, settings));
  const auto suffices = [&](const Room& room) {
    return room.place.replica == anchor.handle().address && room.place.device == info.device() &&
           room.free_bytes >= wanted;
  };
  if (rooms.empty() || std::ranges::any_of(rooms, suffices)) return anchor;
  return Create(core, ElementType::kU8, {0}, rooms.front().place, settings);
}

absl::StatusOr<Array> CreateToShare(ClientCore& core, ElementType type, uint64_t count,
                                    const NewArray& where, const CallSettings& settings) {
  return CreateInOneRequest(core, type, {count}, nullptr, where, settings, /*shared=*/true);
}

absl::StatusOr<Array> Put(ClientCore& core, const Reader& values, const NewArray& where,
                          const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto cut,
                         SizesToCutBeyondSlot(core, BytesOf(values), ReplicaOf(where), settings));
  if (!cut) return CreateWithRoom(core, values.type, values.shape, &values, where, settings);
  PRIMD_ASSIGN_OR_RETURN(Array array, Create(core, values.type, values.shape, where, settings));
  PRIMD_RETURN_IF_ERROR(Upload(core, values, array, settings));
  return array;
}

absl::Status Relay(ClientCore& core, const Array& from, const Array& into,
                   const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const Array pinned, AtPresentVersion(core, from, settings));
  const size_t element = SizeOf(from.type());
  std::vector<std::byte> buffer(std::min(kRelayedBytes, from.size() * element));
  for (uint64_t at = 0, count = 0; at < from.size(); at += count) {
    count = std::min(buffer.size() / element, from.size() - at);
    const HostBuffer piece{from.type(), std::span(buffer).first(count * element)};
    PRIMD_RETURN_IF_ERROR(Fetch(core, pinned.Slice(at, count), piece, settings).status());
    const auto read = [&](uint64_t offset, std::span<std::byte> part) {
      std::copy_n(&buffer[offset], part.size(), part.data());
      return absl::OkStatus();
    };
    PRIMD_RETURN_IF_ERROR(
        Upload(core, Reader{from.type(), {count}, read}, into.Slice(at, count), settings));
  }
  return absl::OkStatus();
}

absl::Status Upload(ClientCore& core, const Reader& values, const Array& into,
                    const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto sizes, CutOf(core, into, /*is_upload=*/true, settings));
  if (!sizes) return WriteChunk(core, values, into, &Link::calls, settings);
  return ForEachChunk(*sizes, SizeOf(values.type), into.size(), settings,
                      [&](uint64_t first, uint64_t count) {
                        return WriteChunk(core, PartOf(values, first, count),
                                          into.Slice(first, count), &Link::transfers, settings);
                      });
}

absl::Status Download(ClientCore& core, const Array& array, const HostSink& sink, uint64_t first,
                      const CallSettings& settings) {
  Turnstile turnstile;
  const auto move = [&](const Array& slice, uint64_t at, Traffic traffic) {
    Payload payload;
    const auto chunk = ReadChunk(core, traffic, slice, payload, settings);
    const auto store = [&] {
      return chunk.ok() ? sink.Store(first + at, payload.BytesOf(chunk->values())) : chunk.status();
    };
    return sink.in_order() ? turnstile.Pass(at, slice.size(), store) : store();
  };
  PRIMD_ASSIGN_OR_RETURN(const auto sizes, CutOf(core, array, /*is_upload=*/false, settings));
  if (!sizes) return move(array, 0, &Link::calls);
  PRIMD_ASSIGN_OR_RETURN(const Array pinned, AtPresentVersion(core, array, settings));
  return ForEachChunk(*sizes, SizeOf(array.type()), array.size(), settings,
                      [&](uint64_t at, uint64_t count) {
                        return move(pinned.Slice(at, count), at, &Link::transfers);
                      });
}

absl::StatusOr<Output> Fetch(ClientCore& core, const Array& array, const Placement& placement,
                             const CallSettings& settings) {
  v1::ArraySlice checked;
  PRIMD_RETURN_IF_ERROR(Access::SetSlice(array, checked));
  HostSink sink(placement);
  PRIMD_RETURN_IF_ERROR(sink.Begin(array.type(), array.shape()));
  PRIMD_RETURN_IF_ERROR(Download(core, array, sink, 0, settings));
  return sink.Take();
}

absl::StatusOr<Array> AtPresentVersion(ClientCore& core, const Array& array,
                                       const CallSettings& settings) {
  Payload empty;
  PRIMD_ASSIGN_OR_RETURN(const auto nothing,
                         ReadChunk(core, &Link::calls, array.Slice(0, 0), empty, settings));
  return array.AtVersion(nothing.version());
}

absl::StatusOr<Array> CreateDraft(ClientCore& core, ElementType type, uint64_t count,
                                  const Array& into, const CallSettings& settings) {
  v1::ArraySlice checked;
  PRIMD_RETURN_IF_ERROR(Access::SetSlice(into, checked));
  PRIMD_RETURN_IF_ERROR(CheckFills(type, count, into.type(), into.size()));
  constexpr const char* kWhy =
      " (a large write needs as much room again, so that it is whole or not at all; write it in "
      "smaller slices)";
  v1::GetArrayRequest question;
  question.set_hold(0);
  *question.mutable_array() = checked.array();
  PRIMD_ASSIGN_OR_RETURN(const auto whole, core.Call(std::move(question), settings));
  const Shape shape(whole.array().shape().begin(), whole.array().shape().end());
  const uint64_t needed = (CountOf(shape) + count) * SizeOf(type);
  PRIMD_ASSIGN_OR_RETURN(const Sizes sizes, core.GetSizes(settings));
  if (needed > sizes.array_bytes) {
    return Refusal(absl::StatusCode::kResourceExhausted, "LIMIT_EXCEEDED",
                   absl::StrCat("the array and the write need ", needed,
                                " bytes, and max_array_bytes is ", sizes.array_bytes, kWhy));
  }
  absl::StatusOr<Array> draft = Create(core, type, {count}, {.near = into}, settings);
  if (ReasonOf(draft.status()) != "QUOTA_FULL") return draft;
  return Reworded(draft.status(), absl::StrCat(draft.status().message(), kWhy));
}

absl::Status CheckFits(ElementType type, uint64_t count, const SharedArray& into) {
  return CheckFills(type, count, into.type(), into.size());
}

}  // namespace primd::internal
