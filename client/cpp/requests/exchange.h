#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "client/cpp/chunking/payload.h"
#include "client/cpp/routing/client_core.h"
#include "client/cpp/types/errors.h"
#include "primd/v1/service.pb.h"

namespace primd::internal {

// Fills in one request, and reads its response.
//
// It hides the limit on a message, through arrays that it then deletes. Results that do not fit are
// fetched by Take, which then blocks. If it may block, Seal uploads the operands that do not fit,
// and uses slots where that is quicker.
class Exchange {
 public:
  Exchange(ClientCore& core, CallSettings settings, bool may_block)
      : core_(core), settings_(std::move(settings)), may_block_(may_block) {}

  const CallSettings& settings() const { return settings_; }
  // Whether any replica can answer the request.
  bool goes_anywhere() const { return arrays_.empty() && shared_.empty() && !makes_arrays_; }

  // Whether it must ask a server something before it can be sent, and so may block.
  bool must_block() const;

  // Lets it take room on the device that messages would not need, where that is quicker: for what
  // fits no slot, or is counted or checked on its way. WithRoomIfAny sees to a lack of it.
  void AllowRoom() { may_take_room_ = true; }
  bool LackedRoom(const absl::Status& failure) const;

  // The arguments must outlive Seal, and the request may not move until then.
  void Set(const Operand& input, const ScanOptions& options, v1::ScanRequest& request);
  void Set(const Samples& samples, const Axes& axes, const HistogramOptions& options,
           v1::HistogramRequest& request);
  void Set(const Samples& samples, v1::HistogramRequest& request);
  void Set(const Axes& axes, v1::HistogramRequest& request);
  // A fill, two merges, and a snapshot.
  void Set(const Array& accumulator, const Samples& samples, const FillOptions& options,
           v1::HistogramRequest& request);
  void Set(const Array& accumulator, const Array& from, const FillOptions& options,
           v1::HistogramRequest& request);
  void Set(const Array& accumulator, const HistogramContents& contents, const FillOptions& options,
           v1::HistogramRequest& request);
  void Set(const Array& accumulator, const HistogramOptions& options,
           v1::HistogramRequest& request);
  void Set(const Array& array, v1::ReadArrayRequest& request);
  void Set(const Array& array, const SharedArray& into, v1::ReadArrayRequest& request);
  void Set(const Operand& values, const Array& into, v1::WriteArrayRequest& request);
  void Set(const Operand& source, const CopySelection& selection, const MemcpyOptions& options,
           v1::MemcpyRequest& request);
  void Set(const SelectSource& source, const SelectOptions& options, v1::SelectRequest& request);
  void Set(const Operand& samples, const QuantileOptions& options, v1::QuantileRequest& request);
  void Set(const Run& run, v1::RunRequest& request);
  // How elements on the host may travel: in the message, also in a slot, or, given room, also in a
  // slot or through an array. All but the first go through an array if the message has no room.
  enum class Way : uint8_t { kOnlyMessage, kMessage, kSlot, kAny };
  void Set(const Operand& operand, v1::Operand& message, Way way = Way::kMessage);
  void Set(const Array& array, v1::ArrayRef& message);
  void Set(const NewArray& where, v1::NewArray& message);
  // What has to cross the wire, as far as the arguments show.
  uint64_t CarriedBytes() const;

  // Completes the request, or gives the first thing that is wrong with it.
  absl::Status Seal();

  template <typename Request>
  absl::StatusOr<ResponseTo<Request>> Call(Request& request, Traffic traffic = &Link::calls) {
    PRIMD_RETURN_IF_ERROR(Unsent(Seal()));
    absl::StatusOr<ResponseTo<Request>> response =
        payload_.Call(core_, request, settings_, traffic);
    PRIMD_RETURN_IF_ERROR(Conclude(response.status()));
    took_room_ = false;  // It has run, and so may not run again.
    return response;
  }

  // For when the request has ended, and before the caller hears of that. Returns what to report.
  absl::Status Conclude(const absl::Status& status) const;

  absl::StatusOr<ScanResult> Take(v1::ScanResponse& response, const ScanOptions& options);
  absl::StatusOr<HistogramResult> Take(v1::HistogramResponse& response,
                                       const HistogramOptions& options);
  absl::StatusOr<MemcpyResult> Take(v1::MemcpyResponse& response, const MemcpyOptions& options);
  absl::StatusOr<SelectResult> Take(v1::SelectResponse& response, const SelectOptions& options);
  absl::StatusOr<QuantileResult> Take(v1::QuantileResponse& response,
                                      const QuantileOptions& options);
  static absl::StatusOr<FillResult> Take(const v1::HistogramResponse& response,
                                         const FillOptions& options);
  static absl::StatusOr<HostArray> Take(v1::ReadArrayResponse& response, const Array& array);
  static absl::StatusOr<Array> Take(const v1::WriteArrayResponse& response, const Array& into);
  absl::StatusOr<RunResult> Take(v1::RunResponse& response, const Run& run);
  absl::StatusOr<Output> Take(v1::Operand& message, const Placement& placement);

 private:
  struct HostOperand {
    Reader reader;
    v1::Operand* message;
    Way way;
  };
  struct SharedUse {
    SharedArray array;
    v1::SharedSlice* message;  // Until Seal.
    bool written = false;
    uint64_t region = 0;  // Its id when it was sent.
  };

  // The most bytes that a histogram's results will have, as far as the arguments show.
  struct HistogramBytes {
    uint64_t counts = 0;
    uint64_t flow = 0;
    absl::InlinedVector<uint64_t, 2> edges{};  // Of each axis that it may have.
    bool weighted = true;
  };

  void Set(const HistogramOptions& options, const HistogramBytes& bytes,
           v1::HistogramRequest& request);
  void Set(const Array& array, v1::ArraySlice& message);
  void Set(const FillOptions& options, v1::HistogramRequest& request);
  void Set(const Bins& bins, v1::Bins& message);
  void Set(const RangeFilter& filter, v1::RangeFilter& message);
  void Set(const Filter& filter, v1::Filter& message, uint32_t depth = 1);
  void SetSelection(const auto& arguments, auto& request, Way way = Way::kSlot) {
    if (arguments.mask) Set(*arguments.mask, *request.mutable_mask(), way);
    if (arguments.filter) Set(*arguments.filter, *request.mutable_filter());
  }
  void Set(const CopySelection& selection, v1::MemcpyRequest& request);
  // The placement with its default filled in. What then stays empty goes nowhere.
  Placement Resolved(const Placement& placement, bool to_host_by_default = true) const;
  void Set(const Placement& placement, v1::Placement& message);
  // The same for a result of about so many bytes, which may take any Way.
  void Set(const Placement& placement, uint64_t bytes, v1::Placement& message);
  void Set(const SharedArray& array, v1::SharedSlice& message);
  void ExpectOutput(const Operand& input, const ScanOptions& options, v1::Placement& message);
  // For a string field. The server could not parse a message with a bad one, nor its neighbours.
  std::string Utf8(const char* field, const std::string& text);
  absl::Status CheckOneReplica() const;
  // Of its arrays and shared memory. Empty if it has none.
  std::string Replica() const;
  absl::Status UploadWhatDoesNotFit();
  absl::Status UploadLast();
  absl::Status TakeRoom();
  absl::StatusOr<Output> ToShared(const v1::SharedSlice& message, const Shape& shape) const;
  absl::StatusOr<Array> ToArray(const v1::Operand& message);

  ClientCore& core_;
  const CallSettings settings_;
  const bool may_block_;
  bool may_take_room_ = false;
  bool took_room_ = false;
  bool in_run_ = false;
  bool makes_arrays_ = false;
  bool changes_arrays_ = false;
  bool may_overflow_ = true;
  uint64_t step_bytes_ = 0;
  uint64_t fetched_bytes_ = 0;
  absl::Status status_;
  std::vector<HostOperand> host_operands_;
  std::vector<std::pair<v1::Placement*, uint64_t>> large_results_;  // With their bytes.
  Payload payload_;
  std::vector<Array> arrays_;  // Those that the request uses.
  std::vector<SharedUse> shared_;
  NewArray home_;  // Of its temporary arrays.
};

// Makes a blocking call by `attempt(exchange)`: in the quickest way or, if the device has no room
// for that, in the one that needs least.
auto WithRoomIfAny(ClientCore& core, const CallSettings& settings, const auto& attempt) {
  std::optional<Exchange> exchange(std::in_place, core, settings, /*may_block=*/true);
  exchange->AllowRoom();
  auto result = attempt(*exchange);
  if (!exchange->LackedRoom(result.status())) return result;
  return attempt(exchange.emplace(core, settings, /*may_block=*/true));
}

// A blocking call that is not cut. The last of its arguments says what becomes of the response.
template <typename Request, typename... Arguments>
auto InOneRequest(ClientCore& core, const CallSettings& settings, const Arguments&... arguments) {
  return WithRoomIfAny(core, settings, [&](Exchange& exchange) {
    Request request;
    exchange.Set(arguments..., request);
    auto response = exchange.Call(request);
    const auto& last = std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
    return response.ok() ? exchange.Take(*response, last) : response.status();
  });
}

absl::Status CheckOneKindOfSegments(const ScanOptions& options);
v1::ElementType ToProto(std::optional<ElementType> type);
void SetNumber(const Number& number, v1::Number& message);
// Whether it names elements that exist already, or are to be made, on the server's side.
bool StaysThere(const Placement& placement);

}  // namespace primd::internal
