#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "client/cpp/routing/client_core.h"

namespace primd::internal {

// Fewer are copied through the rings sooner than a GPU starts a transfer of their own.
inline constexpr uint64_t kLeastSlotBytes = 128 << 10;

// The elements that one blocking request takes from this process, and brings to it. They travel in
// slots if they are many and there are some, and else in the messages.
//
// A request that names a slot is never sent twice while the server may still be at the first, or
// the slot could be reused under that. It goes again with its elements in the message.
class Payload {
 public:
  // These three must precede Pack. The messages are parts of the request, and may not move.
  void Add(Reader operand, v1::Operand& message) {
    operands_.push_back({std::move(operand), &message});
  }
  // A result that is asked for in the response, and should have no more than so many bytes.
  void Expect(uint64_t bytes, v1::InResponse& message);
  // The elements that a request reads.
  void Expect(ElementType type, uint64_t count, v1::ReadArrayRequest& request);

  // Reads the operands. `replica` is as for Slots::Borrow.
  absl::Status Pack(ClientCore& core, const std::string& replica, const CallSettings& settings);

  template <typename Request>
  absl::StatusOr<ResponseTo<Request>> Call(ClientCore& core, Request& request,
                                           const CallSettings& settings, Traffic traffic) {
    if (is_small_) traffic = &Link::calls;
    if (slots_.empty()) return core.Call(std::move(request), settings, traffic);
    CallSettings once = settings;
    once.once = true;
    for (Retries retries = core.dialer().NewRetries();;) {
      auto response = core.Call(request, once, slots_.empty() ? traffic : &Link::calls);
      if (response.ok()) return response;
      PRIMD_RETURN_IF_ERROR(AwaitRetry(core, response.status(), request, retries, settings));
    }
  }

  // Whether this is a result that was expected, and lies in a slot.
  bool Holds(const v1::Operand& result) const { return PlaceOf(result) != nullptr; }
  // The elements of a result, if they are in a slot or in the message.
  std::span<const std::byte> BytesOf(const v1::Operand& result) const;

 private:
  // A part of a slot.
  struct Place {
    uint64_t region = 0;
    uint64_t offset = 0;
    std::span<std::byte> bytes{};

    void Describe(ElementType type, v1::SharedSlice& slice) const;
  };
  struct HostOperand {
    Reader reader;
    v1::Operand* message;
    Place place{};
  };
  struct HostResult {
    uint64_t bytes;
    std::function<void(const Place*)> send_to;  // Null stands for the response.
    Place place{};
  };

  // It has no bytes if no slot has room for them.
  absl::StatusOr<Place> Find(uint64_t bytes, ClientCore& core, const std::string& replica,
                             const CallSettings& settings);
  const Place* PlaceOf(const v1::Operand& result) const;
  // OK once it is time to send the request again, which it may have changed.
  absl::Status AwaitRetry(ClientCore& core, const absl::Status& failure,
                          const google::protobuf::Message& request, Retries& retries,
                          const CallSettings& settings);
  void LeaveSlots();

  std::vector<HostOperand> operands_;
  std::vector<HostResult> results_;
  bool packed_ = false;
  bool is_small_ = false;
  std::vector<Slots::Loan> slots_;
  uint64_t used_ = 0;  // Of the last.
};

// Puts the elements in the message.
absl::Status SetData(const Reader& reader, v1::Operand& message);

// Whether large requests to that replica travel in slots. `replica` is as for Slots::Borrow.
absl::StatusOr<bool> HasSlots(ClientCore& core, const std::string& replica,
                              const CallSettings& settings);
// As ClientCore::SizesToCut, but what one of the replica's slots can take stays whole too.
absl::StatusOr<std::optional<Sizes>> SizesToCutBeyondSlot(ClientCore& core, uint64_t bytes,
                                                          const std::string& replica,
                                                          const CallSettings& settings);
// How to cut so many bytes for a replica that has slots.
Sizes CutForSlots(Sizes sizes, uint64_t bytes);

}  // namespace primd::internal
