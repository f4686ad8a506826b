#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "server/plan/error.h"
#include "server/rpc/element_types.h"
#include "server/rpc/translate.h"

namespace primd::rpc {
namespace {

void SetResult(kernels::ElementType type, const plan::Shape& shape, plan::Form form,
               std::string bytes, v1::Operand& result) {
  result.set_type(ToProto(type));
  result.mutable_shape()->Add(shape.begin(), shape.end());
  if (form == plan::Form::kBytes) {
    result.set_data(std::move(bytes));
    return;
  }
  Visit(type, [&]<typename T>(T) {
    const T* begin = reinterpret_cast<const T*>(bytes.data());
    const T* end = reinterpret_cast<const T*>(bytes.data() + bytes.size());
    if constexpr (std::is_floating_point_v<T>) {
      result.mutable_doubles()->Add(begin, end);
    } else if constexpr (std::is_signed_v<T>) {
      result.mutable_ints()->Add(begin, end);
    } else {
      result.mutable_uints()->Add(begin, end);
    }
  });
}

void SetMainResult(const plan::Plan& plan, std::string& bytes, v1::Operand& result) {
  SetResult(plan.result_type, plan.result_shape, plan.result_form, std::move(bytes), result);
}

}  // namespace

absl::Status Respond(const v1::ScanRequest& /*request*/, const plan::Plan& plan,
                     plan::Outputs& outputs, v1::ScanResponse& response) {
  SetMainResult(plan, outputs[kernels::ScanSpec::kOutput], *response.mutable_output());
  return absl::OkStatus();
}

absl::Status Respond(const v1::HistogramRequest& request, const plan::Plan& plan,
                     plan::Outputs& outputs, v1::HistogramResponse& response) {
  using kernels::HistogramSpec;
  const auto& spec = std::get<HistogramSpec>(plan.step.spec);
  std::string& counts = outputs[HistogramSpec::kCounts];
  const size_t flow_at = spec.bins * sizeof(uint64_t);
  SetResult(plan.result_type, {kernels::kFlowCount}, plan.result_form, counts.substr(flow_at),
            *response.mutable_flow());
  counts.resize(flow_at);
  SetMainResult(plan, counts, *response.mutable_counts());

  if (request.return_edges()) {
    const std::span edges = plan.step.inputs[HistogramSpec::kEdges].view();
    SetResult(EdgeTypeOf(spec.sample_type), {spec.bins + uint64_t{1}}, plan.result_form,
              {reinterpret_cast<const char*>(edges.data()), edges.size()},
              *response.mutable_edges());
  }
  return absl::OkStatus();
}

absl::Status Respond(const v1::MemcpyRequest& /*request*/, const plan::Plan& plan,
                     plan::Outputs& outputs, v1::MemcpyResponse& response) {
  using kernels::MemcpySpec;
  // The plan has checked every range. Should the kernel disagree, it has left the output unwritten,
  // and those bytes are not this client's to see.
  uint64_t verdict = 0;
  std::memcpy(&verdict, outputs[MemcpySpec::kVerdict].data(), sizeof(verdict));
  if (verdict != 0) {
    return plan::Error(plan::Reason::kOutOfBounds, "range ",
                       std::get<MemcpySpec>(plan.step.spec).count - verdict, " is out of bounds");
  }
  SetMainResult(plan, outputs[MemcpySpec::kDestination], *response.mutable_output());
  return absl::OkStatus();
}

}  // namespace primd::rpc
