#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "primd/v1/service.pb.h"
#include "server/plan/histogram.h"
#include "server/plan/plan.h"
#include "server/rpc/backend.h"

namespace primd::rpc {

// What fills in a response, once its plan has run and has been committed.
using Responders = absl::InlinedVector<std::function<void()>, 1>;

// Turns one request into a plan, which borrows the request's bytes. An operation is translated in
// the same way by itself and as a step of a Run.
class Translator {
 public:
  Translator(const Backend& backend, plan::Plan& plan, Responders& responders)
      : backend_(backend), plan_(plan), responders_(responders) {}

  absl::Status Translate(const v1::ScanRequest& request, v1::ScanResponse& response);
  absl::Status Translate(const v1::HistogramRequest& request, v1::HistogramResponse& response);
  absl::Status Translate(const v1::MemcpyRequest& request, v1::MemcpyResponse& response);
  absl::Status Translate(const v1::RunRequest& request, v1::RunResponse& response);
  absl::Status Translate(const v1::CreateArrayRequest& request, v1::CreateArrayResponse& response);
  absl::Status Translate(const v1::WriteArrayRequest& request, v1::WriteArrayResponse& response);
  absl::Status Translate(const v1::ReadArrayRequest& request, v1::ReadArrayResponse& response);

 private:
  absl::Status TranslateStep(const v1::Step& step, v1::StepResponse& response);
  absl::StatusOr<plan::Bins> ToBins(const v1::Bins& bins);
  absl::Status AddAccumulation(const v1::HistogramRequest& request,
                               plan::Histogram::Arguments& arguments);

  absl::StatusOr<std::shared_ptr<arrays::Array>> Find(const v1::ArrayRef& reference,
                                                      const char* field);
  absl::StatusOr<plan::Slice> ToSlice(const v1::ArraySlice& slice, const char* field);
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
  void Show(plan::Result& result, Slot slot);

  const Backend& backend_;
  plan::Plan& plan_;
  Responders& responders_;
  bool in_run_ = false;
};

}  // namespace primd::rpc
