#include "server/plan/plan.h"

#include <utility>

#include "base/status_macros.h"
#include "server/plan/error.h"

namespace primd::plan {
namespace {

// Room for a reply's tags, types, shapes and execution record.
constexpr uint64_t kEnvelopeBytes = 1 << 10;

// In memory every entry of a list takes 64 bits.
constexpr uint64_t kListEntryBytes = sizeof(uint64_t);

uint64_t SaturatingProduct(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<uint64_t>::max() : product;
}

// The most that an element can take in a message. A varint carries seven bits a byte.
uint64_t WireBytes(ElementType type, Form form) {
  if (form == Form::kBytes) return SizeOf(type);
  return IsInteger(type) ? kernels::CeilDiv(8 * SizeOf(type), 7) : sizeof(double);
}

uint64_t HeldBytes(ElementType type, uint64_t count, Form form) {
  return SaturatingProduct(count, SizeOf(type) + (form == Form::kList ? kListEntryBytes : 0));
}

}  // namespace

absl::InlinedVector<kernels::BufferUse, kMaxBuffers> Step::Buffers() const {
  return std::visit(
      [](const auto& operation) {
        const auto uses = operation.Buffers();
        return absl::InlinedVector<kernels::BufferUse, kMaxBuffers>(uses.begin(), uses.end());
      },
      spec);
}

uint64_t Step::MovedBytes() const {
  return std::visit([](const auto& operation) { return operation.MovedBytes(); }, spec);
}

uint64_t Step::Kernel() const {
  return spec.index() << 32 |
         std::visit([](const auto& operation) { return operation.Kernel(); }, spec);
}

void Sizer::AddOperand(const Operand& operand) {
  AddHostBytes(HeldBytes(operand.type, operand.count(), operand.form));
}

void Sizer::AddHostBytes(uint64_t bytes) { host_bytes_ = SaturatingAdd(host_bytes_, bytes); }

void Sizer::AddResult(ElementType type, uint64_t count) {
  AddHostBytes(HeldBytes(type, count, result_form_));
  reply_bytes_ =
      SaturatingAdd(reply_bytes_, SaturatingProduct(count, WireBytes(type, result_form_)));
}

absl::Status Sizer::CheckReply(const Limits& limits) const {
  const uint64_t bytes = SaturatingAdd(reply_bytes_, kEnvelopeBytes);
  if (bytes <= limits.max_message_bytes) return absl::OkStatus();
  return Error(Reason::kLimitExceeded, "the response could take ", bytes,
               " bytes; max_message_bytes is ", limits.max_message_bytes,
               ", and a retry will not help");
}

absl::StatusOr<Plan> Sizer::Finish(Step step, ElementType result_type, Shape result_shape,
                                   const Limits& limits) const {
  PRIMD_RETURN_IF_ERROR(CheckReply(limits));
  if (step.MovedBytes() > limits.max_touched_bytes) {
    return Error(Reason::kLimitExceeded, "the request would touch ", step.MovedBytes(),
                 " bytes; max_touched_bytes is ", limits.max_touched_bytes,
                 ", and a retry will not help");
  }
  return Plan{.step = std::move(step),
              .result_type = result_type,
              .result_shape = std::move(result_shape),
              .result_form = result_form_,
              .host_bytes = host_bytes_};
}

}  // namespace primd::plan
