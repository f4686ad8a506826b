#include "client/cpp/chunking/payload.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>

#include "base/rounding.h"
#include "client/cpp/chunking/parallel.h"
#include "client/cpp/types/access.h"

namespace primd::internal {
namespace {

void Describe(const Reader& reader, v1::Operand& message) {
  message.set_type(static_cast<v1::ElementType>(reader.type));
  message.mutable_shape()->Add(reader.shape.begin(), reader.shape.end());
}

}  // namespace

absl::Status SetData(const Reader& reader, v1::Operand& message) {
  Describe(reader, message);
  std::string& data = *message.mutable_data();
  data.resize(BytesOf(reader));
  return reader.read(0, std::as_writable_bytes(std::span(data)));
}

void Payload::Place::Describe(ElementType type, v1::SharedSlice& slice) const {
  slice.set_region(region);
  slice.set_offset_bytes(offset);
  slice.set_type(static_cast<v1::ElementType>(type));
  slice.set_count(bytes.size() / SizeOf(type));
}

void Payload::Expect(uint64_t bytes, v1::InResponse& message) {
  results_.push_back({bytes, [&message](const Place* place) {
                        place != nullptr
                            ? place->Describe(ElementType::kU8, *message.mutable_room())
                            : message.clear_room();
                      }});
}

void Payload::Expect(ElementType type, uint64_t count, v1::ReadArrayRequest& request) {
  results_.push_back({count * SizeOf(type), [type, &request](const Place* place) {
                        place != nullptr ? place->Describe(type, *request.mutable_into_shared())
                                         : request.clear_into_shared();
                      }});
}

absl::Status Payload::Pack(ClientCore& core, const std::string& replica,
                           const CallSettings& settings) {
  if (std::exchange(packed_, true)) return absl::OkStatus();
  uint64_t bytes = 0;
  for (const HostOperand& operand : operands_) bytes += internal::BytesOf(operand.reader);
  for (const HostResult& result : results_) bytes += result.bytes;
  is_small_ = bytes < kLeastSlotBytes;
  const auto find = [&](uint64_t needed) {
    return is_small_ ? Place() : Find(needed, core, replica, settings);
  };

  for (HostOperand& operand : operands_) {
    PRIMD_ASSIGN_OR_RETURN(operand.place, find(internal::BytesOf(operand.reader)));
    if (operand.place.bytes.empty()) {
      PRIMD_RETURN_IF_ERROR(SetData(operand.reader, *operand.message));
      continue;
    }
    Describe(operand.reader, *operand.message);
    operand.place.Describe(operand.reader.type, *operand.message->mutable_shared());
    PRIMD_RETURN_IF_ERROR(CopyInParts(operand.place.bytes.size(), [&](uint64_t at, uint64_t count) {
      return operand.reader.read(at, operand.place.bytes.subspan(at, count));
    }));
  }
  for (HostResult& result : results_) {
    PRIMD_ASSIGN_OR_RETURN(result.place, find(result.bytes));
    if (!result.place.bytes.empty()) result.send_to(&result.place);
  }
  return absl::OkStatus();
}

absl::StatusOr<Payload::Place> Payload::Find(uint64_t bytes, ClientCore& core,
                                             const std::string& replica,
                                             const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const Sizes sizes, core.GetSizes(settings));
  // A slot holds no more than a message could, should it have to.
  const uint64_t capacity = std::min(kSlotBytes, sizes.message_bytes);
  if (bytes == 0 || bytes > capacity) return Place();
  used_ = RoundUp(used_, sizeof(uint64_t));
  if (slots_.empty() || used_ + bytes > capacity) {
    if (!slots_.empty() && bytes < kLeastSlotBytes) return Place();
    PRIMD_ASSIGN_OR_RETURN(Slots::Loan slot, core.slots().Borrow(replica, settings));
    if (slot == nullptr) return Place();
    slots_.push_back(std::move(slot));
    used_ = 0;
  }
  const uint64_t offset = std::exchange(used_, used_ + bytes);
  return Place{slots_.back()->region, offset, slots_.back()->bytes().subspan(offset, bytes)};
}

const Payload::Place* Payload::PlaceOf(const v1::Operand& result) const {
  if (slots_.empty() || !result.has_shared()) return nullptr;
  const auto found = std::ranges::find_if(results_, [&](const HostResult& expected) {
    return !expected.place.bytes.empty() && expected.place.region == result.shared().region() &&
           expected.place.offset == result.shared().offset_bytes();
  });
  return found == results_.end() ? nullptr : &found->place;
}

std::span<const std::byte> Payload::BytesOf(const v1::Operand& result) const {
  const Place* place = PlaceOf(result);
  if (place == nullptr) return std::as_bytes(std::span(result.data()));
  const uint64_t size =
      ToType(result.type()).ok() ? SizeOf(static_cast<ElementType>(result.type())) : 0;
  return place->bytes.first(std::min(result.shared().count() * size, place->bytes.size()));
}

absl::Status Payload::AwaitRetry(ClientCore& core, const absl::Status& failure,
                                 const google::protobuf::Message& request, Retries& retries,
                                 const CallSettings& settings) {
  const bool is_unknown = ReasonOf(failure) == "UNKNOWN_REGION";
  if (!slots_.empty() && (is_unknown || MayStillRun(failure))) {
    LeaveSlots();
    if (is_unknown) return absl::OkStatus();
  }
  if (settings.stop.stop_requested()) return settings.CheckWanted();
  const Dialer& dialer = core.dialer();
  if (settings.once || !dialer.retrying()) retries.Stop();
  const bool awaits_restart =
      dialer.AwaitsRestart(failure, request, !core.router().knows_several());
  const auto when = retries.After(failure, &request, settings.deadline, awaits_restart);
  return when ? dialer.SleepUntil(*when, settings) : retries.verdict();
}

void Payload::LeaveSlots() {
  for (const auto& [reader, message, place] : operands_) {
    if (!place.bytes.empty()) message->set_data(place.bytes.data(), place.bytes.size());
  }
  for (const HostResult& result : results_) result.send_to(nullptr);
  for (const Slots::Loan& slot : std::exchange(slots_, {})) slot->spoilt = true;
}

absl::StatusOr<bool> HasSlots(ClientCore& core, const std::string& replica,
                              const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const Slots::Loan slot, core.slots().Borrow(replica, settings));
  return slot != nullptr;
}

absl::StatusOr<std::optional<Sizes>> SizesToCutBeyondSlot(ClientCore& core, uint64_t bytes,
                                                          const std::string& replica,
                                                          const CallSettings& settings) {
  PRIMD_ASSIGN_OR_RETURN(const auto sizes, core.SizesToCut(bytes, settings));
  if (!sizes || bytes > sizes->long_chunk_bytes) return sizes;
  PRIMD_ASSIGN_OR_RETURN(const bool has_slots, HasSlots(core, replica, settings));
  return has_slots ? std::nullopt : sizes;
}

// The threads copy rather than wait, so each needs a core. One more covers their requests.
Sizes CutForSlots(Sizes sizes, uint64_t bytes) {
  sizes.parallel_chunks = std::min({sizes.parallel_chunks, static_cast<int>(Slots::Most()),
                                    static_cast<int>(std::thread::hardware_concurrency()) + 1});
  sizes.chunk_bytes = std::clamp(std::bit_floor(bytes / sizes.parallel_chunks / 2),
                                 sizes.chunk_bytes, sizes.long_chunk_bytes);
  return sizes;
}

}  // namespace primd::internal
