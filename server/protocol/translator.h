#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/v1/service.pb.h"
#include "server/ops/histogram/histogram.h"
#include "server/ops/memcpy/arguments.h"
#include "server/plan/plan.h"
#include "server/protocol/backend.h"
#include "server/protocol/fields.h"

namespace primd::protocol {

// What fills in a response, once its plan has run and has been committed.
using Responders = absl::InlinedVector<std::function<void()>, 2>;

// Turns one request into a plan, which borrows the request's bytes. An operation is translated in
// the same way by itself and as a step of a Run.
class Translator {
 public:
  Translator(const Backend& backend, plan::Plan& plan, Responders& responders)
      : backend_(backend), plan_(plan), responders_(responders) {}

  absl::Status Translate(const v1::ScanRequest& request, v1::ScanResponse& response);
  absl::Status Translate(const v1::HistogramRequest& request, v1::HistogramResponse& response);
  absl::Status Translate(const v1::MemcpyRequest& request, v1::MemcpyResponse& response);
  absl::Status Translate(const v1::SelectRequest& request, v1::SelectResponse& response);
  absl::Status Translate(const v1::QuantileRequest& request, v1::QuantileResponse& response);
  absl::Status Translate(const v1::RunRequest& request, v1::RunResponse& response);
  absl::Status Translate(const v1::CreateArrayRequest& request, v1::CreateArrayResponse& response);
  absl::Status Translate(const v1::WriteArrayRequest& request, v1::WriteArrayResponse& response);
  absl::Status Translate(const v1::ReadArrayRequest& request, v1::ReadArrayResponse& response);
  absl::Status Translate(const v1::ShareArrayRequest& request, v1::ShareArrayResponse& response);

 private:
  absl::Status TranslateStep(const v1::Step& step, v1::StepResponse& response);

  // One for each form of a HistogramRequest.
  absl::Status AddHistogram(const v1::HistogramRequest& request, v1::HistogramResponse& response);
  absl::Status AddStatistic(const v1::HistogramRequest& request, v1::HistogramResponse& response);
  absl::Status AddCreateLike(const v1::HistogramRequest& request, v1::HistogramResponse& response);
  absl::Status AddFill(const v1::HistogramRequest& request, v1::HistogramResponse& response);
  absl::Status AddSnapshot(const v1::HistogramRequest& request, v1::HistogramResponse& response);
  absl::StatusOr<plan::HistogramResults::Placements> ToPlacements(
      const v1::HistogramRequest& request, plan::Form form, uint32_t axes, bool weighted);
  absl::StatusOr<plan::Operand> ToAccumulator(const v1::ArrayRef& reference, const char* field);
  void ShowHistogram(const plan::Operation& operation, const arrays::Binning& binning,
                     v1::HistogramResponse& response);

  absl::StatusOr<plan::Bins> ToBins(const v1::Bins& bins, const plan::AxisFields& fields);
  absl::StatusOr<plan::BinsOfAxes> ToBins(const v1::HistogramRequest& request, size_t axes);
  absl::StatusOr<plan::Samples> ToSamples(const v1::HistogramRequest& request);
  absl::StatusOr<plan::Selection::Arguments> ToSelection(const v1::HistogramRequest& request);
  absl::StatusOr<plan::Segments> ToSegments(const v1::HistogramSegments& segments);
  absl::StatusOr<std::vector<plan::Operand>> ToSums(const v1::HistogramContents& contents);

  absl::StatusOr<plan::Filter> ToFilter(const v1::RangeFilter& filter, const char* field);
  absl::StatusOr<plan::Filter> ToFilter(const v1::Filter& filter, uint32_t depth);
  absl::StatusOr<plan::Selection::Arguments> ToSelection(const v1::Operand* mask,
                                                         const v1::Filter* filter);
  absl::StatusOr<plan::Selection::Arguments> SelectionOf(const auto& request) {
    return ToSelection(request.has_mask() ? &request.mask() : nullptr,
                       request.has_filter() ? &request.filter() : nullptr);
  }

  absl::StatusOr<plan::ByteRanges> ToRanges(const v1::ByteRanges& ranges);
  absl::StatusOr<plan::Items> ToItems(const v1::Items& items);
  absl::StatusOr<plan::RaggedRows> ToRows(const v1::RaggedRows& rows);

  absl::StatusOr<std::shared_ptr<arrays::Array>> Find(const v1::ArrayRef& reference,
                                                      const char* field);
  absl::StatusOr<plan::Slice> ToSlice(const v1::ArraySlice& slice, const char* field);
  absl::StatusOr<plan::Operand> ToShared(const plan::Declaration& declared,
                                         const v1::SharedSlice& slice);
  // Elements of any logical type.
  absl::StatusOr<plan::Operand> ToColumn(
      bool present, const v1::Operand& operand, const char* field,
      std::optional<kernels::ElementType> default_type = std::nullopt);
  absl::StatusOr<std::optional<plan::Operand>> ToOptionalColumn(bool present,
                                                                const v1::Operand& operand,
                                                                const char* field);
  // These two refuse all but plain numbers.
  absl::StatusOr<plan::Operand> ToOperand(
      bool present, const v1::Operand& operand, const char* field,
      std::optional<kernels::ElementType> default_type = std::nullopt);
  absl::StatusOr<std::optional<plan::Operand>> ToOptionalOperand(bool present,
                                                                 const v1::Operand& operand,
                                                                 const char* field);
  absl::StatusOr<plan::ToNewArray> ToNewArray(const v1::NewArray& options, const char* field);
  // By default to the response, in `form`, unless the result is `optional` or this is a Run.
  absl::StatusOr<plan::Placement> ToPlacement(const v1::Placement& placement, const char* field,
                                              plan::Form form, bool optional = false);

  // Has the response show the result in the message that `slot()` gives, if it went anywhere.
  template <typename Slot>
  void Show(plan::Result& result, Slot slot) {
    responders_.emplace_back([&backend = backend_, &result, slot] {
      const bool only_on_the_way = result.goes<plan::Nowhere>() != nullptr &&
                                   result.value->array == nullptr &&
                                   result.value->shared == nullptr;
      if (!only_on_the_way) SetResult(backend, result, *slot());
    });
  }

  const Backend& backend_;
  plan::Plan& plan_;
  Responders& responders_;
  bool in_run_ = false;
};

}  // namespace primd::protocol
